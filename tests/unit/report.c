// SPDX-License-Identifier: MIT
#include "unit.h"

#include <math.h>

#include "analyze/qualified_name.h"
#include "analyze/stats/significance.h"
#include "base/alloc.h"

#define MANY 200000

static int compare_values(const void *a, const void *b)
{
	return compare(*(const s64 *)a, *(const s64 *)b);
}

static void assert_percentiles_within(size_t count, double error)
{
	struct distribution distribution = { 0 };
	s64 *values = xcalloc(count, sizeof(*values));

	srand48(1);
	for (size_t i = 0; i < count; i++) {
		values[i] = (s64)exp(drand48() * 42) - 1;
		distribution_add(&distribution, values[i]);
	}
	qsort(values, count, sizeof(*values), compare_values);
	for (size_t percent = 1; percent <= 100; percent++) {
		s64 exact = values[(percent * count + 99) / 100 - 1];
		s64 found = distribution_percentile(&distribution, (double)percent);

		assert_true((double)llabs(found - exact) <= error * (double)exact);
	}
	assert_int_equal(distribution_percentile(&distribution, 100), values[count - 1]);
	distribution_release(&distribution);
	free(values);
}

static void percentiles_are_exact_and_then_within_a_percent(void **state)
{
	assert_percentiles_within(1, 0);
	assert_percentiles_within(DISTRIBUTION_EXACT_MAX, 0);
	assert_percentiles_within(DISTRIBUTION_EXACT_MAX + 1, 0.01);
	assert_percentiles_within(MANY, 0.01);
}

static void many_distributions_share_a_limit_on_memory(void **state)
{
	struct distribution all[100] = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		all[i].kept_by_all = &kept;
		for (s64 value = 1; value <= 30000; value++)
			distribution_add(&all[i], value);
		assert_in_range(distribution_percentile(&all[i], 50), 14850, 15150);
	}
	assert_in_range(kept, 1, 1200000);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		distribution_release(&all[i]);
	assert_int_equal(kept, 0);
}

static void ranks_give_the_textbook_score(void **state)
{
	struct distribution low = { 0 }, high = { 0 };

	/* U is 100 of 100, with a mean of 50 and a variance of 175. */
	for (s64 i = 0; i < 10; i++) {
		distribution_add(&low, i);
		distribution_add(&high, 100 + i);
	}
	assert_float_equal(z_of_ranks(&low, &high), 50 / sqrt(175), 1e-6);
	assert_float_equal(z_of_ranks(&high, &low), -50 / sqrt(175), 1e-6);
	distribution_release(&low);
	distribution_release(&high);
}

static void a_sample_in_buckets_ranks_level_with_an_exact_one(void **state)
{
	struct distribution few = { 0 }, many = { 0 };

	for (s64 i = 0; i < MANY; i++) {
		distribution_add(&many, 1000000 + i % 1000);
		if (i < 1000)
			distribution_add(&few, 1000000 + i);
	}
	assert_float_equal(z_of_ranks(&few, &many), 0, 1e-6);
	distribution_release(&few);
	distribution_release(&many);
}

static void means_allow_for_small_samples(void **state)
{
	/* t is 2.228 with 10 degrees of freedom, which tables give as 2.5%. */
	struct moments first = { 6, 0, 15 }, second = { 6, 2.228, 15 };

	assert_float_equal(chance_of_z(z_of_means(&first, &second)), 0.025, 0.001);
}

static void assert_splits(const char *name, const char *class_name, const char *method)
{
	struct qualified_name parts = qualified_name_split(text_of(name));

	assert_true(text_is(parts.class_name, class_name));
	assert_true(text_is(parts.method, method));
}

static void names_split_outside_brackets(void **state)
{
	assert_splits("draw", NULL, "draw");
	assert_splits("loading.", NULL, "loading.");
	assert_splits("java.lang.Object.<init> (J)V", "java.lang.Object", "<init>");
	assert_splits("std::map<a::b, c>::find(a::b const&) const", "std::map<a::b, c>", "find");
	assert_splits("(anonymous namespace)::step()", "(anonymous namespace)", "step");
	assert_splits("bool std::less<a, b>(a)", "std", "less<a, b>");
	assert_splits("Vec::operator<(a::b)", "Vec", "operator<");
	assert_splits("f(int)::Local::operator()(int)", "f(int)::Local", "operator()");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_exact_and_then_within_a_percent),
		cmocka_unit_test(many_distributions_share_a_limit_on_memory),
		cmocka_unit_test(ranks_give_the_textbook_score),
		cmocka_unit_test(a_sample_in_buckets_ranks_level_with_an_exact_one),
		cmocka_unit_test(means_allow_for_small_samples),
		cmocka_unit_test(names_split_outside_brackets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
