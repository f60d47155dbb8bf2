// SPDX-License-Identifier: MIT
#include "base/units.h"
#include "order/sorter.h"
#include "unit.h"

/* Spans with many equal starts and lengths, each of which has its own number as id and as text. */
static void add_random_spans(struct sorter *sorter, u64 count)
{
	unsigned int seed = 3;

	for (u64 i = 0; i < count; i++) {
		struct formatted words = format_count((s64)i);
		struct event event = { .ts = rand_r(&seed) % (int)(count / 8),
				       .kind = EVENT_SPAN,
				       .text = text_of(words.text),
				       .span = { i, rand_r(&seed) % 3 } };

		assert_int_equal(sorter_add(sorter, &event), 0);
	}
}

static void assert_sorted(struct sorter *sorter, u64 count)
{
	struct event last = { .ts = -1 };
	const struct event *event;

	assert_int_equal(sorter_rewind(sorter), 0);
	for (; (event = sorter_peek(sorter)); count--) {
		bool same_start = event->ts == last.ts;

		assert_true(event->ts >= last.ts);
		assert_true(!same_start || event->span.duration_ns <= last.span.duration_ns);
		assert_true(!same_start || event->span.duration_ns != last.span.duration_ns ||
			    event->span.id > last.span.id);
		assert_true(text_is(event->text, format_count((s64)event->span.id).text));
		last = *event;
		assert_int_equal(sorter_advance(sorter), 0);
	}
	assert_int_equal(count, 0);
}

static void sort_twice(u64 count)
{
	struct error err;
	struct sorter *sorter = sorter_new(&err);

	add_random_spans(sorter, count);
	assert_sorted(sorter, count);
	assert_sorted(sorter, count);
	sorter_free(sorter);
}

static void spans_come_by_start_and_parents_first(void **state)
{
	sort_twice(1000);
}

static void the_order_is_the_same_through_a_file(void **state)
{
	sort_twice(300000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spans_come_by_start_and_parents_first),
		cmocka_unit_test(the_order_is_the_same_through_a_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
