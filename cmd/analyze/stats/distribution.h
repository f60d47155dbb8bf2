/* SPDX-License-Identifier: MIT */
/*
 * The distribution of some durations, in bounded memory: every value while
 * there are few, then counts in buckets that keep each value to within 1%.
 */
#ifndef ANALYZE_STATS_DISTRIBUTION_H
#define ANALYZE_STATS_DISTRIBUTION_H

#include "base/vec.h"

#define DISTRIBUTION_EXACT_MAX 32768
#define DISTRIBUTION_PRECISION_BITS 6 /* 64 buckets to an octave */

/* A zeroed one is empty. */
struct distribution {
	u64 count;
	s64 min, max; /* always exact */
	u64 *buckets; /* NULL while every value is kept */
	u16 first_bucket, bucket_count; /* 63 bits make fewer than 4,096 */
	u32 sorted_count; /* of the values */
	VEC(s64) values;
	/*
	 * Optional: shared by many distributions, to count and so limit the values that all keep.
	 */
	size_t *kept_by_all;
};

/* Values that are equal, or as good as. */
struct bin {
	s64 value;
	u64 count;
};

void distribution_add_slowly(struct distribution *distribution, s64 value);
void distribution_copy(struct distribution *empty, const struct distribution *from);
void distribution_release(struct distribution *distribution);

/* The smallest value that percent of them do not exceed; S64_MIN (unknown) if there are none. */
s64 distribution_percentile(struct distribution *distribution, double percent);

/* The same by rank, which is 1 for the smallest. */
s64 distribution_at_rank(struct distribution *distribution, u64 rank);
u64 distribution_rank(const struct distribution *distribution, double percent);

/* Walks the values in rising order. Start with *position 0; returns false at the end. */
bool distribution_next(struct distribution *distribution, size_t *position, struct bin *bin);

/* The smallest and the largest value that the distribution cannot tell from this one. */
s64 distribution_round_down(const struct distribution *distribution, s64 value);
s64 distribution_round_up(const struct distribution *distribution, s64 value);

/* Like a small floating-point number: an exponent, then the leading bits. */
static inline u32 distribution_bucket(s64 value)
{
	u64 bits = (u64)value | 1U << DISTRIBUTION_PRECISION_BITS;
	u32 shift = (u32)(63 - DISTRIBUTION_PRECISION_BITS - __builtin_clzll(bits));

	return (shift << DISTRIBUTION_PRECISION_BITS) + (u32)((u64)value >> shift);
}

/* A negative value counts as 0. */
static inline void distribution_add(struct distribution *distribution, s64 value)
{
	if (likely(distribution->buckets && value >= distribution->min &&
		   value <= distribution->max)) {
		distribution->buckets[distribution_bucket(value) - distribution->first_bucket]++;
		distribution->count++;
	} else {
		distribution_add_slowly(distribution, value);
	}
}

#endif
