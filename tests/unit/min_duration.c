// SPDX-License-Identifier: MIT
/* The rules of the --min-duration filter, with exact times. */
#include "lib/protocol/min_duration.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "unit.h"

enum { MIN_NS = 10 };

static char letter_of(const struct held *held)
{
	return held->name_length ? *held_name(held) : (char)held->id;
}

static void log_late(void *log, const struct held *held)
{
	char kind = held->kind == HELD_BLOCK ? 'B' : held->kind == HELD_STACK ? 'K' : 'A';

	buf_printf(log, " %c%c%llu", kind, letter_of(held), (u64)held->ns);
}

static void log_span(void *log, const struct held *block, uint64_t end_ns)
{
	buf_printf(log, " %c%llu-%llu", letter_of(block), (u64)block->ns, (u64)end_ns);
}

static bool takes(struct min_duration_filter *filter, char kind, struct held_input input,
		  struct buf *log)
{
	switch (kind) {
	case 'B':
		return min_duration_begin(filter, HELD_BLOCK, &input);
	case 'E':
		return min_duration_end(filter, input, log_late, log_span, log);
	case 'K':
		return min_duration_stack(filter, &input);
	default:
		return tracemark_min_duration_annotate(filter, &input, log_late, log);
	}
}

/*
 * A step is a kind (Begin, End, Annotation or stacK), a name of one letter, and a time.
 * A capital letter is a call, which has an id in place of a name.
 * A span comes out as "a0-10", and a step that passes has a "=" before it.
 */
static void assert_filters(size_t entries, const char *steps, const char *expected)
{
	size_t capacity = entries * held_words_for(&(struct held_input){ .name_length = 1 });
	struct min_duration_filter filter = { MIN_NS, xcalloc(capacity, sizeof(u64)),
					      (u32)capacity };
	struct buf log = { 0 };

	for (char *next; *steps; steps = next + (*next == ' ')) {
		struct held_input input = { .ns = strtoull(steps + 2, &next, 10),
					    .name = steps + 1,
					    .id = isupper(steps[1]) ? (u64)steps[1] : 0,
					    .name_length = !isupper(steps[1]) };

		if (!takes(&filter, *steps, input, &log))
			buf_printf(&log, " =%.*s", (int)(next - steps), steps);
	}
	tracemark_min_duration_flush(&filter, log_late, &log);
	assert_string_equal(buf_string(&log) + (log.len > 0), expected);
	buf_release(&log);
	free(filter.words);
}

static void a_block_is_kept_from_the_minimum_up(void **state)
{
	assert_filters(1, "Ba1 Ea10 Ba20 Ea30", "a20-30");
	assert_filters(2, "Ba1 Ba2 Ea3 Ba4 Ea14 Ea15", "a4-14 a1-15");
}

static void an_end_with_no_begin_passes(void **state)
{
	assert_filters(1, "Ea1 Bb2 Ea3 Eb20", "=Ea1 =Ea3 b2-20");
}

static void skipped_blocks_are_kept_only_if_long(void **state)
{
	assert_filters(4, "Ba1 Bb15 Ax16 Ea20", "a1-20");
	assert_filters(5, "Ba1 Bb2 Ax3 Bc15 Ay16 Ea20", "Ba1 Bb2 Ax3 =Ea20");
	assert_filters(2, "Ba1 Bb2 Ea3", "");
}

static void a_block_outlasts_the_call_that_began_it(void **state)
{
	assert_filters(6, "BF1 Ax2 Ka3 Ba4 Ay5 EF6 Az7 BG20 Ea21 EG22", "Ka3 Ay5 Az7 a4-21");
	assert_filters(2, "BF1 Ba2 EF20 Ea21", "F1-20 a2-21");
	assert_filters(3, "BF1 BG2 Ba3 EF20", "BF1 BG2 Ba3 =EF20");
}

static void a_call_outlasts_the_block_that_it_ends(void **state)
{
	assert_filters(3, "Ba1 BF20 Ea21 Ax22 EF40", "a1-21 Ax22 F20-40");
	assert_filters(3, "BF1 Ba2 BG20 Ea21 EF40", "a2-21 F1-40");
}

static void blocks_that_calls_end_and_begin_take_no_more_and_more_room(void **state)
{
	assert_filters(2, "Ba1 BF20 Ea20 Ba21 EF22 BF40 Ea40 Ba41 EF42 BF60 Ea60 EF61",
		       "a1-20 a21-40 a41-60");
}

static void annotations_stay_inside_their_block_and_in_order(void **state)
{
	assert_filters(4, "Ax0 Ba1 Ay1 Bb2 Az3 Eb4 Aw5 Av11 Ea12", "=Ax0 =Av11 Ay2 Aw5 a1-12");
}

static void a_stack_goes_only_with_the_block_that_begins_next(void **state)
{
	assert_filters(2, "Ka1 Ba2 Ea3 Ba4 Ea14", "a4-14");
	assert_filters(2, "Ka1 Bb2 Eb3 Ba5 Ea15", "Ka4 a5-15");
}

static void blocks_that_never_end_are_flushed_whole(void **state)
{
	assert_filters(4, "Ka1 Ba2 Ax3 Bb4", "Ka1 Ba2 Ax3 Bb4");
}

static void what_there_is_no_room_for_passes(void **state)
{
	assert_filters(1, "Ba1 Ba2 Ax3 Ea4 Ea20", "=Ba2 =Ax3 =Ea4 a1-20");
	assert_filters(2, "Ba1 Ax2 Ay3 Ea4", "Ba1 =Ay3 Ax2 =Ea4");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_is_kept_from_the_minimum_up),
		cmocka_unit_test(an_end_with_no_begin_passes),
		cmocka_unit_test(skipped_blocks_are_kept_only_if_long),
		cmocka_unit_test(a_block_outlasts_the_call_that_began_it),
		cmocka_unit_test(a_call_outlasts_the_block_that_it_ends),
		cmocka_unit_test(blocks_that_calls_end_and_begin_take_no_more_and_more_room),
		cmocka_unit_test(annotations_stay_inside_their_block_and_in_order),
		cmocka_unit_test(a_stack_goes_only_with_the_block_that_begins_next),
		cmocka_unit_test(blocks_that_never_end_are_flushed_whole),
		cmocka_unit_test(what_there_is_no_room_for_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
