// SPDX-License-Identifier: MIT
/* The recorder's clock and its formatting, for what a live recording cannot bring about. */
#include "unit.h"

#include "record/shm/clock.h"
#include "record/shm/deferred_printf.h"

static void clock_follows_drift(void **state)
{
	struct tick_clock clock = { 0 };

	tick_clock_add(&clock, (struct clock_sample){ 1000, 5000 });
	tick_clock_add(&clock, (struct clock_sample){ 5000, 6000 });
	tick_clock_add(&clock, (struct clock_sample){ 9000, 8000 });
	assert_int_equal(tick_clock_ns(&clock, 7000), 7000);
	assert_int_equal(tick_clock_ns(&clock, 3000), 5500);
	assert_int_equal(tick_clock_ns(&clock, 5000), 6000);
	assert_int_equal(tick_clock_ns(&clock, 0), 5000);
	assert_int_equal(tick_clock_ns(&clock, UINT64_MAX), 8000);
	tick_clock_release(&clock);
}

static void clock_keeps_few_samples_and_survives_a_reset(void **state)
{
	struct tick_clock clock = { 0 };

	for (s64 i = 0; i <= 100000; i++)
		tick_clock_add(&clock, (struct clock_sample){ (u64)i * 20, i * 10 });
	assert_in_range(clock.samples.count, 2, 1024);
	assert_int_equal(tick_clock_ns(&clock, 1000), 500);

	tick_clock_add(&clock, (struct clock_sample){ 0, 2000000 });
	tick_clock_add(&clock, (struct clock_sample){ 2000, 2001000 });
	assert_int_equal(tick_clock_ns(&clock, 1000), 2000500);
	tick_clock_release(&clock);
}

static void unsafe_conversions_are_refused(void **state)
{
	static const char *const refused[] = {
		"%n",	    "%hhn",
		"%ln",	    "%5n",
		"%1$d",	    "%*d",
		"%.*d",	    "%100d",
		"%.100f",   "%ls",
		"%lc",	    "%Lf",
		"%m",	    "%",
		"%l",	    "%5%",
		"%.3s",	    "%'d",
		"%hhhd",    "%llf",
		"%------d", "%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d",
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		if (format_compile(refused[i]))
			fail_msg("accepted %s", refused[i]);
}

static void arguments_that_fall_short_are_noticed(void **state)
{
	struct format *format = format_compile("%d %s");
	const u64 arguments[] = { 7, 9, 0 }; /* a string of nine bytes in one word */
	struct buf text = { 0 };

	for (size_t size = 0; size <= sizeof(arguments); size += sizeof(u64)) {
		struct cursor cursor = cursor_of(arguments, size);

		assert_false(format_expand(format, &cursor, &text));
	}
	buf_release(&text);
	free(format);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clock_follows_drift),
		cmocka_unit_test(clock_keeps_few_samples_and_survives_a_reset),
		cmocka_unit_test(unsafe_conversions_are_refused),
		cmocka_unit_test(arguments_that_fall_short_are_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
