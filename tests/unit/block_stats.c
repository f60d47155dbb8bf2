// SPDX-License-Identifier: MIT
/* What a set of blocks keeps exact as it reaches its limit. */
#include "analyze/block_stats.h"

#include "unit.h"

#define SPANS 1000
#define SET_LIMIT (1 << 20)

static void the_last_exact_value_goes_to_a_duration_not_a_self_duration(void **state)
{
	struct block_set set = { 0 };
	struct block_stats *block = block_set_get(&set, 1);
	struct span span = { .end_ns = 1000, .self_ns = 400 };

	for (int i = 0; i < SPANS; i++)
		block_stats_add(&set, block, &span, true);
	set.values_kept = SET_LIMIT - 1;
	block_stats_add(&set, block, &span, true);
	assert_int_equal(block->durations.values.count, SPANS + 1);
	assert_int_equal(block->self_durations.values.count, 0);
	assert_int_equal(block->self_durations.count, SPANS + 1);
	block_set_release(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_last_exact_value_goes_to_a_duration_not_a_self_duration),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
