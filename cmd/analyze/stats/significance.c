// SPDX-License-Identifier: MIT
#include "analyze/stats/significance.h"

#include <math.h>

/* One distribution's values in rising order, to be merged with another's. */
struct walk {
	struct distribution *distribution;
	bool coarse; /* values count as equal if they would share a bucket */
	size_t position;
	struct bin bin;
	bool has_bin;
};

static void walk_on(struct walk *walk)
{
	walk->has_bin = distribution_next(walk->distribution, &walk->position, &walk->bin);
	if (walk->has_bin && walk->coarse)
		walk->bin.value = distribution_bucket(walk->bin.value);
}

/* Passes the values that equal this one, and returns how many there were. */
static double walk_past(struct walk *walk, s64 value)
{
	double count = 0;

	for (; walk->has_bin && walk->bin.value == value; walk_on(walk))
		count += (double)walk->bin.count;
	return count;
}

double z_of_ranks(struct distribution *first, struct distribution *second)
{
	bool coarse = first->buckets || second->buckets;
	struct walk a = { first, coarse }, b = { second, coarse };
	double m = (double)first->count, n = (double)second->count;
	double below = 0, wins = 0, ties = 0, variance;

	walk_on(&a);
	walk_on(&b);
	while (a.has_bin || b.has_bin) {
		s64 value =
			min(a.has_bin ? a.bin.value : S64_MAX, b.has_bin ? b.bin.value : S64_MAX);
		double in_first = walk_past(&a, value), in_second = walk_past(&b, value);
		double equal = in_first + in_second;

		wins += in_second * (below + in_first / 2);
		below += in_first;
		ties += equal * equal * equal - equal;
	}
	variance = m * n / 12 * (m + n + 1 - ties / ((m + n) * (m + n - 1)));
	return variance > 0 ? (wins - m * n / 2) / sqrt(variance) : 0;
}

static double variance_of_mean(const struct moments *moments)
{
	return moments->squared_deviations / (moments->count - 1) / moments->count;
}

double z_of_means(const struct moments *first, const struct moments *second)
{
	double a = variance_of_mean(first), b = variance_of_mean(second);
	double difference = second->mean - first->mean;
	double t, freedom;

	if (a + b <= 0)
		return difference ? copysign(INFINITY, difference) : 0;
	t = difference / sqrt(a + b);
	freedom = (a + b) * (a + b) / (a * a / (first->count - 1) + b * b / (second->count - 1));
	/* Wallace's approximation turns Student's t into a z-score. */
	return copysign(sqrt(freedom * log1p(t * t / freedom)), t) * (8 * freedom + 1) /
	       (8 * freedom + 3);
}

double chance_of_z(double z)
{
	return erfc(fabs(z) / M_SQRT2) / 2;
}
