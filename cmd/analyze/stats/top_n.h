/* SPDX-License-Identifier: MIT */
/* The few slowest of many spans or frames. */
#ifndef ANALYZE_STATS_TOP_N_H
#define ANALYZE_STATS_TOP_N_H

#include "base/types.h"

#define SLOWEST_MAX 10

struct occurrence {
	s64 start_ns, duration_ns;
	s64 id; /* a frame's index, or a span's thread */
};

/* A zeroed one is empty. */
struct slowest {
	struct occurrence items[SLOWEST_MAX]; /* the slowest first */
	size_t count;
};

static inline void slowest_add(struct slowest *slowest, struct occurrence occurrence)
{
	size_t place = slowest->count;

	for (; place && slowest->items[place - 1].duration_ns < occurrence.duration_ns; place--)
		if (place < SLOWEST_MAX)
			slowest->items[place] = slowest->items[place - 1];
	if (place < SLOWEST_MAX)
		slowest->items[place] = occurrence;
	slowest->count = min(slowest->count + 1, SLOWEST_MAX);
}

#endif
