/* SPDX-License-Identifier: MIT */
/*
 * The figures of each block as a deadline sees them. A block that is a frame can begin late, and so
 * can one that lies in no other block and no frame, since it might as well be one.
 */
#ifndef ANALYZE_LATENESS_STATS_H
#define ANALYZE_LATENESS_STATS_H

#include "analyze/block_stats.h"

/* Embed a zeroed one. FRAME_NAME stands for the frames, as in block_set_for_frame(). */
struct lateness_stats {
	struct block_set whole; /* durations as if each span had begun when it was due */
	struct block_set lateness, latency; /* their durations are those delays alone */

	struct observer observer;
	const struct selection *selection;
	struct map open_spans; /* the lateness of each that can have any, by serial */
	struct map last_ends; /* by thread index and name: lead_ins at the last such end */
};

/* Only if trace_shows_lateness(). The selection is attached to the model already. */
void lateness_stats_observe(struct lateness_stats *stats, struct model *model,
			    const struct selection *selection);
void lateness_stats_release(struct lateness_stats *stats);

#endif
