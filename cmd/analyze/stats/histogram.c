// SPDX-License-Identifier: MIT
#include "analyze/stats/histogram.h"

#include <math.h>

int histogram_check_buckets(s64 buckets, struct error *err)
{
	if (buckets > HISTOGRAM_BUCKETS_MAX)
		return error_set(err, ERROR_MISUSE, "a histogram has at most %d buckets, not %lld",
				 HISTOGRAM_BUCKETS_MAX, buckets);
	return 0;
}

/* The narrowest of 1, 2, 5, 10, 20, ... with which the buckets are enough. */
static s64 round_width(s64 low, s64 high, s64 buckets)
{
	static const s64 steps[] = { 1, 2, 5 };

	for (s64 power = 1; power <= high / 5; power *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			s64 width = steps[i] * power;

			if (high / width - low / width < buckets)
				return width;
		}
	}
	return high / buckets + 1;
}

static void lay_out_evenly(struct histogram *histogram, s64 low, s64 high, s64 buckets)
{
	s64 width = round_width(low, high, buckets);

	histogram->edges[0] = low / width * width;
	for (s64 *edge = histogram->edges; *edge <= high; edge++, histogram->count++)
		edge[1] = add_saturating(*edge, width);
}

/* To three significant digits, which is what text shows. */
static s64 round_down(double value)
{
	double unit = pow(10, fmax(floor(log10(fmax(value, 1))) - 2, 0));

	return (s64)(floor(value / unit) * unit);
}

static void lay_out_by_ratio(struct histogram *histogram, s64 low, s64 high, s64 buckets)
{
	double first = fmax((double)low, 1), ratio = ((double)high + 1) / first;
	s64 *edges = histogram->edges;

	edges[0] = min(round_down((double)low), low);
	for (s64 i = 1; i < buckets; i++) {
		s64 edge = round_down(first * pow(ratio, (double)i / (double)buckets));

		if (edge > edges[histogram->count] && edge <= high)
			edges[++histogram->count] = edge;
	}
	edges[++histogram->count] = high + 1;
}

void histogram_init(struct histogram *histogram, s64 low, s64 high, s64 buckets, bool logarithmic)
{
	*histogram = (struct histogram){ 0 };
	buckets = buckets ? buckets : HISTOGRAM_BUCKETS_DEFAULT;
	if (logarithmic)
		lay_out_by_ratio(histogram, low, high, buckets);
	else
		lay_out_evenly(histogram, low, high, buckets);
}

void histogram_fill(struct histogram *histogram, struct distribution *distribution)
{
	size_t position = 0, bucket = 0;
	struct bin bin;

	while (distribution_next(distribution, &position, &bin)) {
		s64 sum;

		while (bucket + 1 < histogram->count && bin.value >= histogram->edges[bucket + 1])
			bucket++;
		if (__builtin_mul_overflow(bin.value, bin.count, &sum))
			sum = S64_MAX;
		histogram->counts[bucket] += (s64)bin.count;
		histogram->sums[bucket] = add_saturating(histogram->sums[bucket], sum);
	}
}
