/* SPDX-License-Identifier: MIT */
/* Compares a slow frame's breakdown with the typical one, and picks what is worth naming. */
#ifndef ANALYZE_EXPLAIN_EXCESS_H
#define ANALYZE_EXPLAIN_EXCESS_H

#include "analyze/explain/breakdown.h"

struct candidate {
	const struct breakdown_entry *entry; /* what to follow to its source */
	const struct breakdown_entry *usual; /* the like in the typical frames, or NULL */
	s64 time_ns, excess_ns;
	u64 count, typical_count; /* of intervals */
	u32 block_count, waker_count; /* over 1 only where small parts were pooled */
	const struct call_path *inside; /* what the pooled parts have in common, or NULL */
	bool is_pacing;
	size_t position;
};

struct candidates {
	VEC(struct candidate) list; /* largest excess first */
	struct breakdown pools, usual_pools;
};

/* typical is the sum of typical_frames frames. The result points into slow. */
void candidates_find(struct candidates *out, const struct slow_frame *frame,
		     const struct breakdown *slow, const struct breakdown *typical,
		     u64 typical_frames);
void candidates_release(struct candidates *candidates);

/* The rounded mean, or 0 of nothing. */
static inline u64 mean_of(u64 sum, u64 count)
{
	return count ? sum / count + (sum % count * 2 >= count) : 0;
}

#endif
