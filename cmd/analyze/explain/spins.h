/* SPDX-License-Identifier: MIT */
/* Finds the work that a block which is marked as a wait was waiting for. */
#ifndef ANALYZE_EXPLAIN_SPINS_H
#define ANALYZE_EXPLAIN_SPINS_H

#include "model/model.h"

#define ENDED_BLOCKS_KEPT 256

struct ended_block {
	const struct task *thread;
	s64 start_ns, end_ns;
};

/* Embed a zeroed one, and set the callback. It is not called if no other thread's block ended. */
struct spin_tracker {
	void (*ended)(struct spin_tracker *self, const struct span *spin,
		      const struct ended_block *work);

	struct observer observer;
	u64 open_count; /* of marked waits */
	u64 ended_count;
	struct ended_block ring[ENDED_BLOCKS_KEPT];
};

void spin_tracker_observe(struct spin_tracker *tracker, struct model *model);

#endif
