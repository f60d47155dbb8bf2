/* SPDX-License-Identifier: MIT */
/*
 * What the page's timeline draws, held to a size that a browser opens at once.
 * All is kept while it fits. After that, short neighbours are merged, as few
 * as will do, and last of all inside the windows that matter most.
 */
#ifndef HTML_LANES_H
#define HTML_LANES_H

#include "base/buf.h"
#include "base/vec.h"

#define LANE_WINDOWS_MAX 10

struct lane_item {
	s64 start_ns, end_ns;
	u64 count; /* of the items merged into it */
	u32 key; /* a name, a state or a thread; if merged, the one that took most of the time */
	u32 bytes; /* about what it takes in the page */
	union {
		struct {
			s64 busy_ns; /* the durations, summed */
			s64 lead_ns; /* by how much key leads the others */
			char *details; /* JSON, or NULL; a merged item has none */
		};
		struct {
			double last, low, high;
		};
	};
};

/* Items that do not overlap, in time order. */
struct timeline_lane {
	bool is_counter;
	VEC(struct lane_item) items;
};

struct time_window {
	s64 start_ns, end_ns;
};

/* Zero one, then set budget_bytes, duration_ns and the windows. */
struct lane_set {
	size_t budget_bytes, bytes;
	s64 duration_ns;
	struct time_window windows[LANE_WINDOWS_MAX]; /* the most important first */
	size_t window_count;

	/* Neighbours that fit in this much time are merged; 0 keeps them all. */
	s64 resolution_ns, window_resolution_ns;
	VEC(struct timeline_lane *) lanes;
};

struct timeline_lane *lane_new(struct lane_set *set, bool is_counter);
void lane_set_release(struct lane_set *set);

/* key_bytes is this item's share of its key's name. */
void lane_add_slice(struct lane_set *set, struct timeline_lane *lane, struct time_window time,
		    u32 key, size_t key_bytes, struct text details);
void lane_add_sample(struct lane_set *set, struct timeline_lane *lane, s64 ts, double value);

/* A JSON array of the items, whose times count from origin_ns; see page/types.d.ts. */
void lane_write(const struct timeline_lane *lane, s64 origin_ns, struct buf *out);

#endif
