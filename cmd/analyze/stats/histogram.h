/* SPDX-License-Identifier: MIT */
/* A distribution in a few buckets with round edges, for drawing. */
#ifndef ANALYZE_STATS_HISTOGRAM_H
#define ANALYZE_STATS_HISTOGRAM_H

#include "analyze/stats/distribution.h"
#include "base/error.h"

#define HISTOGRAM_BUCKETS_DEFAULT 20
#define HISTOGRAM_BUCKETS_MAX 200

/* Bucket i holds the values from edges[i] up to, but not including, edges[i + 1]. */
struct histogram {
	size_t count;
	s64 edges[HISTOGRAM_BUCKETS_MAX + 1];
	s64 counts[HISTOGRAM_BUCKETS_MAX];
	s64 sums[HISTOGRAM_BUCKETS_MAX];
};

/* Whether a user may ask for that many buckets; 0 is the default. */
int histogram_check_buckets(s64 buckets, struct error *err);

/* Lays out at most that many empty buckets, which hold low to high. */
void histogram_init(struct histogram *histogram, s64 low, s64 high, s64 buckets, bool logarithmic);

/* The distribution lies within the range that the histogram was made for. */
void histogram_fill(struct histogram *histogram, struct distribution *distribution);

#endif
