/* SPDX-License-Identifier: MIT */
/* The first pass of explain: which frames are slow, and which are typical. */
#ifndef ANALYZE_EXPLAIN_OUTLIERS_H
#define ANALYZE_EXPLAIN_OUTLIERS_H

#include "analyze/explain/loops.h"
#include "order/sorter.h"

/* The frames to look at, in order of start. There may be millions, so they lie in a sorter. */
struct outliers {
	const struct explain_options *options;
	struct map loops_by_key;
	VEC(struct loop *) loops;
	struct loop pool; /* of the loops with too few frames for a median of their own */
	struct distribution durations;
	size_t durations_kept; /* by all loops together */
	struct sorter *frames;
	u64 trigger_serial; /* UINT64_MAX if there is none */
	s64 top_ns; /* the slowest few take at least this long, */
	u64 top_index; /* and if just so long, have at most this index */
	u64 explained_count; /* how many have needs_causes */
};

struct chosen_frame {
	struct frame_extent extent;
	struct text label; /* valid until the sorter advances */
	bool is_slow, is_trigger;
	bool is_listed; /* it is to be told singly */
	bool is_slow_as_typical; /* over the limit, but no outlier of a loop whose median is too */
	bool needs_causes;
};

/* Fills in the explanation's counts. Release the result even after a failure. */
int outliers_find(struct capture *capture, const struct explain_options *options,
		  struct explanation *explanation, struct outliers *out, struct error *err);
void outliers_release(struct outliers *outliers);

/* The frame that outliers->frames is at; false after the last. */
bool outliers_peek(const struct outliers *outliers, struct chosen_frame *out);

#endif
