// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "base/cursor.h"
#include "base/escape.h"
#include "base/heap.h"
#include "base/json.h"
#include "base/map.h"
#include "base/strtab.h"
#include "base/units.h"
#include "unit.h"

static void map_agrees_with_an_array_under_random_changes(void **state)
{
	enum { KEYS = 500 };
	static char values[KEYS];
	bool present[KEYS] = { 0 };
	struct map map = { 0 };
	unsigned int seed = 1;

	for (int step = 0; step < 50000; step++) {
		u64 key = (u64)rand_r(&seed) % KEYS;
		bool add = rand_r(&seed) % 2;
		void *old =
			add ? map_put(&map, key, ~key, &values[key]) : map_remove(&map, key, ~key);

		assert_ptr_equal(old, present[key] ? &values[key] : NULL);
		present[key] = add;
	}
	for (u64 key = 0; key < KEYS; key++)
		assert_ptr_equal(map_get(&map, key, ~key), present[key] ? &values[key] : NULL);
	map_release(&map, NULL);
}

static void heap_gives_keys_in_order_and_ties_by_their_rank(void **state)
{
	struct heap_item last = { S64_MIN, 0 };
	unsigned int seed = 2;
	heap_t heap = { 0 };

	for (s64 i = 0; i < 1000; i++)
		heap_push(&heap, rand_r(&seed) % 50, i, NULL);
	for (; heap.count; heap_pop(&heap)) {
		struct heap_item top = heap.items[0];

		assert_true(top.key > last.key || (top.key == last.key && top.tie > last.tie));
		last = top;
	}
	vec_release(&heap);
}

static void json_gets_its_commas_whatever_the_strings_end_in(void **state)
{
	struct buf out = { 0 };

	json_open(&out, '{');
	json_string(json_key(&out, "a:"), "[ ");
	json_open(json_spaced_key(&out, "\n", "b"), '[');
	json_integer(json_spaced_item(&out, " "), -12);
	json_integer_if(json_spaced_item(&out, " "), false, 1);
	json_raw(&out, text_of("{}\n"));
	json_text(&out, TEXT_NONE);
	json_close(&out, ']');
	json_close(&out, '}');
	assert_string_equal(buf_string(&out), "{\"a:\":\"[ \",\n\"b\": [-12, null,{},null]}");
	buf_release(&out);
}

static void a_number_that_does_not_fit_is_not_taken(void **state)
{
	struct text text = text_of("2147483648");
	double real;
	s32 id;

	assert_false(text_take_id(&text, &id));
	assert_true(text_is(text, "2147483648"));
	assert_false(text_to_real(text_of("1e999"), &real));
	assert_false(text_to_real((struct text){ "1\0x", 3 }, &real));
	assert_false(text_to_real(TEXT_NONE, &real));
	assert_true(text_to_real((struct text){ "2.57", 3 }, &real) && real == 2.5);
}

static void strings_keep_their_ids_as_the_table_grows(void **state)
{
	struct strtab table = { 0 };

	for (int round = 0; round < 2; round++)
		for (s64 i = 1; i <= 3000; i++)
			assert_int_equal(strtab_intern(&table, text_of(format_count(i).text)), i);
	assert_string_equal(strtab_text(&table, 1234).ptr, "1,234");
	assert_int_equal(strtab_find(&table, text_of("absent")), 0);
	strtab_release(&table);
}

static void cursor_reads_either_byte_order_and_stops_at_the_end(void **state)
{
	struct cursor cursor = cursor_of("\1\2\3\4\5", 5);

	assert_int_equal(cursor_u16(&cursor), 0x0201);
	cursor.big_endian = true;
	assert_int_equal(cursor_u16(&cursor), 0x0304);
	assert_false(cursor.overrun);
	assert_int_equal(cursor_u16(&cursor), 0);
	assert_true(cursor.overrun);
}

static void numbers_that_overflow_are_refused(void **state)
{
	struct text text = text_of("-9223372036854775808x");
	s64 value;

	assert_true(text_take_s64(&text, &value));
	assert_true(value == S64_MIN && text_is(text, "x"));
	text = text_of("9223372036854775808");
	assert_false(text_take_s64(&text, &value));
}

static void durations_have_three_digits(void **state)
{
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(999600).text, "1.00 ms");
	assert_string_equal(format_duration(48240000).text, "48.2 ms");
	assert_string_equal(format_duration(-9996000).text, "-10.0 ms");
	assert_string_equal(format_count(-123456).text, "-123,456");
}

static void durations_are_read_exactly_and_need_a_unit(void **state)
{
	static const char *const wrong[] = {
		"", "5", "ms", "5 parsecs", "nan s", "0x10s", "1e30s"
	};
	s64 ns;

	assert_true(parse_duration("16.6ms", &ns) && ns == 16600000);
	assert_true(parse_duration("630659.115986157 s", &ns) && ns == 630659115986157);
	assert_true(parse_duration("0", &ns) && ns == 0);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(parse_duration(wrong[i], &ns));
}

static void assert_escapes(void (*escape)(struct buf *, struct text), const char *in,
			   const char *out)
{
	struct buf buf = { 0 };

	escape(&buf, text_of(in));
	assert_string_equal(buf_string(&buf), out);
	buf_release(&buf);
}

static void text_stays_text_in_each_output(void **state)
{
	assert_escapes(escape_json, "\"\\\n</\1é\xc3",
		       "\"\\\"\\\\\\n\\u003c/\\u0001é\xef\xbf\xbd\"");
	assert_escapes(escape_utf8, "\xc0\x80", "\xef\xbf\xbd\xef\xbf\xbd");
	assert_escapes(escape_terminal, "\033[2J\xc2\x9b\xff", "\\x1b[2J\\u009b\\xff");
	assert_escapes(escape_csv, "=1,\"a\"", "\"'=1,\"\"a\"\"\"");
}

static str_id intern_number(struct strtab *table, int number)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", number);
	return strtab_intern_transient(table, text_of(text));
}

static void a_sweep_frees_only_unmarked_transient_strings(void **state)
{
	enum { ROUNDS = 50, EACH = 200 };
	struct strtab table = { 0 };
	str_id promoted = intern_number(&table, -1), marked[ROUNDS];

	assert_int_equal(strtab_intern(&table, text_of("-1")), promoted);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < EACH; i++)
			marked[round] = intern_number(&table, round * EACH + i);
		for (int i = 0; i <= round; i++)
			strtab_mark(&table, marked[i]);
		strtab_sweep(&table);
	}
	for (int round = 0; round < ROUNDS; round++)
		assert_int_equal(intern_number(&table, (round + 1) * EACH - 1), marked[round]);
	assert_int_equal(strtab_find(&table, text_of("-1")), promoted);
	assert_int_equal(strtab_find(&table, text_of("7")), 0);
	assert_true(table.strings.count <= ROUNDS + EACH);
	strtab_release(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array_under_random_changes),
		cmocka_unit_test(heap_gives_keys_in_order_and_ties_by_their_rank),
		cmocka_unit_test(json_gets_its_commas_whatever_the_strings_end_in),
		cmocka_unit_test(a_number_that_does_not_fit_is_not_taken),
		cmocka_unit_test(strings_keep_their_ids_as_the_table_grows),
		cmocka_unit_test(a_sweep_frees_only_unmarked_transient_strings),
		cmocka_unit_test(cursor_reads_either_byte_order_and_stops_at_the_end),
		cmocka_unit_test(numbers_that_overflow_are_refused),
		cmocka_unit_test(durations_have_three_digits),
		cmocka_unit_test(durations_are_read_exactly_and_need_a_unit),
		cmocka_unit_test(text_stays_text_in_each_output),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
