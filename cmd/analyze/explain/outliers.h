/* SPDX-License-Identifier: MIT */
/* The first pass of explain: which frames are slow, and which are typical. */
#ifndef ANALYZE_EXPLAIN_OUTLIERS_H
#define ANALYZE_EXPLAIN_OUTLIERS_H

#include "analyze/explain/explain.h"

struct frame_extent {
	u64 index;
	const struct task *thread; /* whose time to account for: the thread that ended it */
	s64 start_ns, end_ns;
	str_id label;
	u32 loop; /* frames are compared with those of the same loop */
	bool is_slow; /* else it is a sample of the typical */
	s64 median_ns; /* of its loop */
};

typedef VEC(struct frame_extent) frame_extents;

/* Fills in the explanation's counts, and gives the frames to look at. */
int outliers_find(struct capture *capture, const struct explain_options *options,
		  struct explanation *explanation, frame_extents *chosen, struct error *err);

#endif
