/* SPDX-License-Identifier: MIT */
/* Time summed by what a thread was doing. */
#ifndef ANALYZE_EXPLAIN_BREAKDOWN_H
#define ANALYZE_EXPLAIN_BREAKDOWN_H

#include "analyze/explain/activity.h"
#include "analyze/stack_times.h"

/* A longer wait beside an idle CPU may as well be a quota's that the capture does not show. */
#define IDLE_EXIT_MAX_NS (2 * NSEC_PER_MSEC)

struct cpu_range {
	s64 start_ns, end_ns;
	s32 cpu;
};

typedef VEC(struct cpu_range) interval_list;

/* Running time on one CPU, as far as its clock was known. */
struct cpu_time {
	s32 cpu;
	s64 ns;
	double khz_times_ns;
};

/* The calls of a block among which an entry's time is divided. */
struct block_calls {
	u64 last, longest; /* serials of spans */
	s64 last_ns, longest_ns;
	struct buf text; /* of the longest */
	bool texts_differ;
};

struct breakdown_entry {
	struct activity activity;
	s64 ns;
	u64 count; /* of intervals */
	s64 first_ns, last_ns; /* the start of the first, and the end of the last */
	struct block_calls calls;
	s64 short_ns; /* in intervals under IDLE_EXIT_MAX_NS */
	struct stack_times stacks; /* of waits, or of the samples of running time */
	VEC(struct cpu_time) cpus;
	interval_list waits; /* in time order; kept only on request, and not for running */
};

/* A zeroed one is empty. */
struct breakdown {
	struct map by_activity;
	VEC(struct breakdown_entry *) entries; /* in order of first appearance */
};

bool activity_equal(const struct activity *a, const struct activity *b);

/* The deepest path that both are, or lie inside; NULL if there is none. */
const struct call_path *path_common(const struct call_path *a, const struct call_path *b);

void breakdown_add(struct breakdown *breakdown, const struct activity *activity,
		   struct cpu_range interval, bool keep_waits);

/* The time itself comes with the interval around the sample. */
void breakdown_add_sample(struct breakdown *breakdown, const struct activity *activity, u32 stack,
			  s64 period_ns);

/* Adds another breakdown's entry under this activity, and returns the sum. */
const struct breakdown_entry *breakdown_merge(struct breakdown *breakdown,
					      const struct activity *activity,
					      const struct breakdown_entry *more);
const struct breakdown_entry *breakdown_find(const struct breakdown *breakdown,
					     const struct activity *activity);
const struct breakdown_entry *breakdown_largest(
	const struct breakdown *breakdown); /* NULL if it is empty */

/* The largest entry of the block with the most time, whatever the thread did in it; or NULL. */
const struct breakdown_entry *breakdown_main_block(const struct breakdown *breakdown);
void breakdown_release(struct breakdown *breakdown);

/* The part of an interval that lies between two times; not positive in length if there is none. */
static inline struct cpu_range range_clip(struct cpu_range interval, s64 start_ns, s64 end_ns)
{
	interval.start_ns = max(interval.start_ns, start_ns);
	interval.end_ns = min(interval.end_ns, end_ns);
	return interval;
}

static inline s64 range_length(struct cpu_range interval)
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
