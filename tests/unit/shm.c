// SPDX-License-Identifier: MIT
/* The recorder's clock and its formatting, for what a live recording cannot bring about. */
#include "unit.h"

#include <stdio.h>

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
	char room[TEXT_ROOM_BYTES];
	struct split_text text;

	for (size_t size = 0; size <= sizeof(arguments); size += sizeof(u64)) {
		struct cursor cursor = cursor_of(arguments, size);

		format_expand(format, &cursor, room, &text);
		assert_true(cursor.overrun);
	}
	free(format);
}

static void assert_expands(const char *string, const u64 *arguments, size_t size, struct text whole)
{
	struct format *format = format_compile(string);
	struct cursor cursor = cursor_of(arguments, size);
	char room[TEXT_ROOM_BYTES], joined[SPLIT_TEXT_BYTES_MAX];
	struct split_text text;

	format_expand(format, &cursor, room, &text);
	assert_false(cursor.overrun);
	assert_true(split_text_bytes(&text) <= sizeof(joined));
	assert_true(text_equal(split_text_join(&text, joined), whole));
	free(format);
}

static void a_nul_character_is_not_the_place_of_a_number(void **state)
{
	const u64 arguments[] = { 1, 0, 2 };

	assert_expands("%d %c %d", arguments, sizeof(arguments), (struct text){ "1 \0 2", 5 });
}

static void truncation_counts_the_digits_of_numbers(void **state)
{
	char whole[2 * SHM_TEXT_MAX], letters[SHM_TEXT_MAX];

	memset(letters, 'x', sizeof(letters));
	for (size_t length = SHM_TEXT_MAX - 64; length <= SHM_TEXT_MAX; length++) {
		u64 arguments[3 + SHM_TEXT_MAX / sizeof(u64)] = { 1234567, length };
		size_t size = (size_t)snprintf(whole, sizeof(whole), "1234567%.*s, %lld and more",
					       (int)length, letters, (long long)S64_MIN);

		memcpy(&arguments[2], letters, length);
		arguments[2 + shm_words_for(length)] = (u64)S64_MIN;
		assert_expands("%d%s, %lld and more", arguments, sizeof(arguments),
			       (struct text){ whole, min(size, SHM_TEXT_MAX) });
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clock_follows_drift),
		cmocka_unit_test(clock_keeps_few_samples_and_survives_a_reset),
		cmocka_unit_test(unsafe_conversions_are_refused),
		cmocka_unit_test(arguments_that_fall_short_are_noticed),
		cmocka_unit_test(a_nul_character_is_not_the_place_of_a_number),
		cmocka_unit_test(truncation_counts_the_digits_of_numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
