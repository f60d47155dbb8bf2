/* SPDX-License-Identifier: MIT */
/*
 * Whether two samples differ by more than chance. The tests give a z-score:
 * how many standard deviations the second lies above the first.
 */
#ifndef ANALYZE_STATS_SIGNIFICANCE_H
#define ANALYZE_STATS_SIGNIFICANCE_H

#include "analyze/stats/distribution.h"

/* A running mean and variance, by Welford's method. A zeroed one is empty. */
struct moments {
	double count, mean, squared_deviations;
};

static inline void moments_add(struct moments *moments, double value)
{
	double step = value - moments->mean;

	moments->mean += step / ++moments->count;
	moments->squared_deviations += step * (value - moments->mean);
}

/* Mann and Whitney's test, which outliers do not sway. Each sample needs a value. */
double z_of_ranks(struct distribution *first, struct distribution *second);

/* Welch's test of the means, which notices a tail that grew. Each sample needs two values. */
double z_of_means(const struct moments *first, const struct moments *second);

/* The chance of a z-score at least this far from 0, on its side. */
double chance_of_z(double z);

#endif
