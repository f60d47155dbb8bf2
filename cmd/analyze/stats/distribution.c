// SPDX-License-Identifier: MIT
#include "analyze/stats/distribution.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"

/* Up to this many values take less room than their buckets would. */
#define ALWAYS_EXACT 512
#define KEPT_BY_ALL_MAX (1 << 20)
#define RADIX_SORT_MIN 128

static s64 bucket_middle(u32 bucket)
{
	u32 octave = bucket >> DISTRIBUTION_PRECISION_BITS;
	u32 shift = octave ? octave - 1 : 0;
	s64 leading_bits = bucket - (shift << DISTRIBUTION_PRECISION_BITS);

	return (leading_bits << shift) + ((1LL << shift) >> 1);
}

/* The bits of a value that its bucket does not keep. */
static s64 lost_bits(const struct distribution *distribution, s64 value)
{
	u32 octave = distribution_bucket(value) >> DISTRIBUTION_PRECISION_BITS;

	return distribution->buckets && octave ? (1LL << (octave - 1)) - 1 : 0;
}

s64 distribution_round_down(const struct distribution *distribution, s64 value)
{
	return value & ~lost_bits(distribution, value);
}

s64 distribution_round_up(const struct distribution *distribution, s64 value)
{
	return value | lost_bits(distribution, value);
}

/* Makes the buckets reach from min to max. */
static void cover_range(struct distribution *distribution)
{
	u32 first = distribution_bucket(distribution->min);
	u32 count = distribution_bucket(distribution->max) - first + 1;
	u64 *buckets;

	if (count == distribution->bucket_count)
		return;
	buckets = xcalloc(count, sizeof(*buckets));
	if (distribution->buckets)
		memcpy(buckets + (distribution->first_bucket - first), distribution->buckets,
		       distribution->bucket_count * sizeof(*buckets));
	free(distribution->buckets);
	distribution->buckets = buckets;
	distribution->first_bucket = (u16)first;
	distribution->bucket_count = (u16)count;
}

static void forget_values(struct distribution *distribution)
{
	if (distribution->kept_by_all)
		*distribution->kept_by_all -= distribution->values.count;
	vec_release(&distribution->values);
}

static bool may_keep_value(const struct distribution *distribution)
{
	if (distribution->buckets || distribution->count > DISTRIBUTION_EXACT_MAX)
		return false;
	return distribution->count <= ALWAYS_EXACT || !distribution->kept_by_all ||
	       *distribution->kept_by_all < KEPT_BY_ALL_MAX;
}

void distribution_add_slowly(struct distribution *distribution, s64 value)
{
	value = max(value, 0);
	distribution->min = distribution->count ? min(distribution->min, value) : value;
	distribution->max = max(distribution->max, value);
	distribution->count++;

	if (may_keep_value(distribution)) {
		vec_push(&distribution->values, value);
		if (distribution->kept_by_all)
			++*distribution->kept_by_all;
		return;
	}
	cover_range(distribution);
	vec_for_each(kept, &distribution->values)
		distribution->buckets[distribution_bucket(*kept) - distribution->first_bucket]++;
	forget_values(distribution);
	distribution->buckets[distribution_bucket(value) - distribution->first_bucket]++;
}

void distribution_copy(struct distribution *empty, const struct distribution *from)
{
	*empty = *from;
	if (from->buckets)
		empty->buckets =
			xmemdup(from->buckets, from->bucket_count * sizeof(*from->buckets));
	if (from->values.count)
		empty->values.items = xmemdup(from->values.items,
					      from->values.count * sizeof(*from->values.items));
	empty->values.capacity = from->values.count;
	if (from->kept_by_all)
		*from->kept_by_all += from->values.count;
}

void distribution_release(struct distribution *distribution)
{
	forget_values(distribution);
	free(distribution->buckets);
	*distribution = (struct distribution){ 0 };
}

static int compare_values(const void *a, const void *b)
{
	return compare(*(const s64 *)a, *(const s64 *)b);
}

/* By a byte at a time, from the lowest. Unlike qsort(), it has no branch to mispredict. */
static void radix_sort(s64 *values, size_t count, s64 largest)
{
	s64 *copy = xmalloc(count * sizeof(*values));

	for (int shift = 0; shift < 64 && largest >> shift; shift += 8) {
		size_t starts[UINT8_MAX + 2] = { 0 };

		memcpy(copy, values, count * sizeof(*values));
		for (size_t i = 0; i < count; i++)
			starts[(u8)(copy[i] >> shift) + 1]++;
		for (size_t byte = 0; byte < UINT8_MAX; byte++)
			starts[byte + 1] += starts[byte];
		for (size_t i = 0; i < count; i++)
			values[starts[(u8)(copy[i] >> shift)]++] = copy[i];
	}
	free(copy);
}

static const s64 *sorted_values(struct distribution *distribution)
{
	size_t count = distribution->values.count;

	if (distribution->sorted_count == count)
		return distribution->values.items;
	if (count < RADIX_SORT_MIN)
		vec_sort(&distribution->values, compare_values);
	else
		radix_sort(distribution->values.items, count, distribution->max);
	distribution->sorted_count = (u32)count;
	return distribution->values.items;
}

static bool next_value(struct distribution *distribution, size_t *position, struct bin *bin)
{
	const s64 *values = sorted_values(distribution);
	size_t count = distribution->values.count;

	if (*position >= count)
		return false;
	*bin = (struct bin){ .value = values[*position] };
	for (; *position < count && values[*position] == bin->value; ++*position)
		bin->count++;
	return true;
}

bool distribution_next(struct distribution *distribution, size_t *position, struct bin *bin)
{
	s64 middle;

	if (!distribution->buckets)
		return next_value(distribution, position, bin);
	while (*position < distribution->bucket_count && !distribution->buckets[*position])
		++*position;
	if (*position >= distribution->bucket_count)
		return false;
	middle = bucket_middle(distribution->first_bucket + (u32)*position);
	bin->value = min(max(middle, distribution->min), distribution->max);
	bin->count = distribution->buckets[(*position)++];
	return true;
}

u64 distribution_rank(const struct distribution *distribution, double percent)
{
	/* 99.9 has no exact double, and 99.9% of 1,000 must not round up to 1,000. */
	return (u64)ceil(round(percent * 1e4) * (double)distribution->count / 1e6);
}

s64 distribution_percentile(struct distribution *distribution, double percent)
{
	return distribution_at_rank(distribution, distribution_rank(distribution, percent));
}

s64 distribution_at_rank(struct distribution *distribution, u64 rank)
{
	u64 seen = 0;
	size_t position = 0;
	struct bin bin;

	if (!distribution->count)
		return S64_MIN;
	if (!distribution->buckets && rank < distribution->count)
		return sorted_values(distribution)[rank ? rank - 1 : 0];
	while (rank < distribution->count && distribution_next(distribution, &position, &bin)) {
		seen += bin.count;
		if (seen >= rank)
			return bin.value;
	}
	return distribution->max;
}
