/* SPDX-License-Identifier: MIT */
/* The few slowest of many spans or frames. */
#ifndef WRITE_HTML_SLOWEST_H
#define WRITE_HTML_SLOWEST_H

#include "base/json.h"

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

static inline void occurrence_write(const struct occurrence *occurrence, s64 origin_ns,
				    struct buf *out)
{
	json_open(out, '[');
	json_integer(out, occurrence->id);
	json_integer(out, occurrence->start_ns - origin_ns);
	json_integer(out, occurrence->duration_ns);
	json_close(out, ']');
}

#endif
