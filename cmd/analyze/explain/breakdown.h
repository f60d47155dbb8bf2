/* SPDX-License-Identifier: MIT */
/* Time summed by what a thread was doing. */
#ifndef ANALYZE_EXPLAIN_BREAKDOWN_H
#define ANALYZE_EXPLAIN_BREAKDOWN_H

#include "analyze/explain/explain.h"

/* What a thread was doing, as far as its own stretch tells. */
struct activity {
	u8 kind; /* enum cause_kind */
	u8 blind_spot;
	str_id block;
	s32 waker; /* thread; else NO_TID */
	const struct gpu_ring *ring; /* gpu, if known */
	const struct path *path; /* not part of its identity; in a tally, what all have in common */
};

struct interval {
	s64 start_ns, end_ns;
	s32 cpu;
};

typedef VEC(struct interval) interval_list;

struct tally_entry {
	struct activity activity;
	s64 ns;
	u64 count; /* of intervals */
	s64 last_ns; /* the end of the last */
	interval_list waits; /* in time order; kept only on request, and not for running */
};

/* A zeroed one is empty. */
struct tally {
	struct map by_activity;
	VEC(struct tally_entry *) entries; /* in order of first appearance */
};

struct activity activity_of(const struct trace *trace, const struct stretch *stretch);
bool activity_equal(const struct activity *a, const struct activity *b);

/* The deepest path that both are, or lie inside; NULL if there is none. */
const struct path *path_common(const struct path *a, const struct path *b);

void tally_add(struct tally *tally, const struct activity *activity, struct interval interval,
	       bool keep_waits);

/* Adds another tally's entry under this activity, and returns the sum. */
const struct tally_entry *tally_merge(struct tally *tally, const struct activity *activity,
				      const struct tally_entry *more);
const struct tally_entry *tally_find(const struct tally *tally, const struct activity *activity);
const struct tally_entry *tally_largest(const struct tally *tally); /* NULL if it is empty */

/* The block with the most time, whatever the thread did in it; 0 for outside all blocks. */
str_id tally_main_block(const struct tally *tally);
void tally_release(struct tally *tally);

/* The part of an interval that lies between two times; not positive in length if there is none. */
static inline struct interval interval_clip(struct interval interval, s64 start_ns, s64 end_ns)
{
	interval.start_ns = max(interval.start_ns, start_ns);
	interval.end_ns = min(interval.end_ns, end_ns);
	return interval;
}

static inline s64 interval_length(struct interval interval)
{
	return interval.end_ns - interval.start_ns;
}

/* For items that begin with an interval, in time order: the first that ends after ns. */
size_t intervals_search(const void *items, size_t count, size_t item_size, s64 ns);

#define vec_first_ending_after(vec, ns) \
	intervals_search((vec)->items, (vec)->count, sizeof(*(vec)->items), ns)

/* How much of a list lies between two times. */
s64 intervals_overlap(const interval_list *list, s64 start_ns, s64 end_ns);

#endif
