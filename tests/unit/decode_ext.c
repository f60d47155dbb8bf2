// SPDX-License-Identifier: MIT
/* Extension records, from shared memory and as marker text. costs.c has the counters' scaling. */
#include "decode_fixture.h"
#include "lib/protocol/ext_costs.h"
#include "lib/protocol/ext_instrument.h"

static void send_words(u32 kind, const char *name, const char *text, const u64 *words, size_t count)
{
	struct event raw = fixture.raw;

	raw.kind = EVENT_EXT;
	raw.name = name ? trace_intern(fixture.trace, text_of(name)) : 0;
	raw.text = text_of(text);
	raw.ext.kind = kind;
	raw.ext.words = words;
	raw.ext.count = (u32)count;
	assert_int_equal(sink_put(fixture.decode, &raw), 0);
}

#define send_ext(kind, name, text, ...)                            \
	send_words(kind, name, text, (const u64[]){ __VA_ARGS__ }, \
		   sizeof((const u64[]){ __VA_ARGS__ }) / sizeof(u64))
#define send_ext_text(kind, text) send_words(kind, NULL, text, NULL, 0)

static void an_allocation_and_its_free_name_their_heap(void **state)
{
	const struct event *event;

	send_ext(TRACEMARK_EXT_ALLOC, NULL, NULL, 0x1000, TRACEMARK_HEAP_CUSTOM, 48);
	event = expect(EVENT_ALLOC);
	assert_int_equal(event->memory.address, 0x1000);
	assert_int_equal(event->memory.heap, HEAP_CUSTOM);
	assert_int_equal(event->memory.size, 48);
	send_ext(TRACEMARK_EXT_FREE, NULL, NULL, 0x1000, TRACEMARK_HEAP_MALLOC);
	event = expect(EVENT_FREE);
	assert_int_equal(event->memory.address, 0x1000);
	assert_int_equal(event->memory.heap, HEAP_MALLOC);
}

static void every_lock_operation_has_its_meaning(void **state)
{
	static const struct lock_event meanings[] = {
		[TRACEMARK_OP_WAIT] = { .op = LOCK_WAIT },
		[TRACEMARK_OP_ACQUIRED] = { .op = LOCK_ACQUIRED },
		[TRACEMARK_OP_ACQUIRED_SHARED] = { .op = LOCK_ACQUIRED, .shared = true },
		[TRACEMARK_OP_GAVE_UP] = { .op = LOCK_GAVE_UP },
		[TRACEMARK_OP_RELEASED] = { .op = LOCK_RELEASED },
		[TRACEMARK_OP_COND_WAIT] = { .op = LOCK_COND_WAIT },
		[TRACEMARK_OP_COND_WOKEN] = { .op = LOCK_COND_WOKEN },
	};

	for (u64 op = 0; op < ARRAY_SIZE(meanings); op++) {
		const struct event *event;

		send_ext(TRACEMARK_EXT_LOCK, "queue", NULL, 0x2000, op);
		event = expect_named(EVENT_LOCK, "queue");
		assert_int_equal(event->lock.address, 0x2000);
		assert_int_equal(event->lock.op, meanings[op].op);
		assert_int_equal(event->lock.shared, meanings[op].shared);
	}
}

static void what_is_short_or_from_a_later_library_gives_nothing(void **state)
{
	send_ext(TRACEMARK_EXT_ALLOC, NULL, NULL, 0x1000, TRACEMARK_HEAP_MALLOC);
	send_ext(TRACEMARK_EXT_FREE, NULL, NULL, 0x1000, 99);
	send_ext(TRACEMARK_EXT_LOCK, NULL, NULL, 0x2000, 99);
	send_ext(TRACEMARK_EXT_GPU_ZONE, "ends before it starts", NULL, 200, 100, 300);
	send_ext(200, NULL, NULL, 1);
	expect_nothing();
}

static void a_call_without_symbols_is_named_by_its_address(void **state)
{
	send_ext(TRACEMARK_EXT_CALL, NULL, NULL, tracemark_location(1, 0x1234));
	expect_named(EVENT_BEGIN, "0x1234");
	send_ext(TRACEMARK_EXT_RETURN, NULL, NULL, tracemark_location(1, 0x1234));
	expect_named(EVENT_END, "0x1234");
	assert_true(has_note("names of functions are missing"));
}

static void a_gpu_zone_keeps_its_times_on_the_monotonic_clock(void **state)
{
	const struct event *event;

	trace_set_meta(fixture.trace, META_CLOCK, text_of("mono"));
	send_ext(TRACEMARK_EXT_GPU_ZONE, "shadows", "queue 0", RAW_NS - 900, RAW_NS - 600,
		 RAW_NS - 50);
	event = expect_named(EVENT_SPAN, "shadows");
	assert_int_equal(event->ts, RAW_NS - 900);
	assert_int_equal(event->span.duration_ns, 300);
	assert_name(event->span.track, "queue 0");
	assert_true(event->flags & EVENT_ON_GPU);
}

static void on_another_clock_a_span_counts_back_from_its_stamp(void **state)
{
	const struct event *event;

	send_ext(TRACEMARK_EXT_HOT_CALLS, "step", NULL, 100, 400, 1000, 25);
	event = expect_named(EVENT_SPAN, "step");
	assert_int_equal(event->ts, RAW_NS - 900);
	assert_int_equal(event->span.duration_ns, 300);
	assert_text(event->text, "step calls:25");
}

static void texts_name_a_thread_a_frame_or_a_block(void **state)
{
	send_ext_text(TRACEMARK_EXT_THREAD_NAME, "a name longer than a comm");
	assert_name(known_task(RAW_TID)->name, "a name longer than a comm");
	assert_int_equal(known_task(RAW_TID)->name_rank, RANK_CHOSEN);
	send_ext_text(TRACEMARK_EXT_FRAME_LABEL, "menu");
	assert_text(expect(EVENT_FRAME_LABEL)->text, "menu");
	send_ext_text(TRACEMARK_EXT_ANNOTATE, "cache miss");
	assert_text(expect(EVENT_ANNOTATE)->text, "cache miss");
	send_ext_text(TRACEMARK_EXT_GPUVIS, "draw (lduration=-2000)");
	assert_int_equal(expect_named(EVENT_SPAN, "draw")->span.duration_ns, 2000);
}

static void what_the_library_could_not_measure_is_warned_of(void **state)
{
	send_ext_text(TRACEMARK_EXT_GPU_DROPPED, NULL);
	send_ext(TRACEMARK_EXT_UNCOUNTED, NULL, NULL, EACCES);
	assert_true(has_note("GPU zones are missing"));
	assert_true(has_note(strerror(EACCES)));
}

static void a_counter_reading_gets_a_column(void **state)
{
	const struct costs *costs;

	send_ext(TRACEMARK_EXT_SIMULATED, NULL, NULL, BIT(TRACEMARK_COST_IR), 1000);
	costs = expect(EVENT_COSTS)->costs;
	assert_int_equal(cost_column_find(fixture.trace, text_of("Ir")), 0);
	assert_int_equal(costs->known, BIT(0));
	assert_int_equal(costs->value[0], 1000);
	send_ext(TRACEMARK_EXT_SIMULATED, NULL, NULL, BIT(TRACEMARK_COST_IR));
	assert_true(has_note("a counter reading is damaged"));
}

/* Kind 37 is an allocation, and the words are in base 64. */
static void marker_text_carries_the_same_records(void **state)
{
	const struct event *event;

	send_marker("I|12|tm:probe|37|100,1,M|20||load|level.c");
	event = expect(EVENT_ALLOC);
	assert_int_equal(event->memory.address, 0x1000);
	assert_int_equal(event->memory.heap, HEAP_CUSTOM);
	assert_int_equal(event->memory.size, 48);
	assert_name(trace_site(fixture.trace, event->site).file, "level.c");
}

static void an_unknown_kind_in_marker_text_is_passed_on(void **state)
{
	const struct event *event;

	send_marker("I|12|tm:probe|200|a");
	event = expect(EVENT_EXT);
	assert_int_equal(event->ext.kind, 200);
	assert_int_equal(event->ext.count, 1);
	assert_int_equal(event->ext.words[0], 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		decode_test(an_allocation_and_its_free_name_their_heap),
		decode_test(every_lock_operation_has_its_meaning),
		decode_test(what_is_short_or_from_a_later_library_gives_nothing),
		decode_test(a_call_without_symbols_is_named_by_its_address),
		decode_test(a_gpu_zone_keeps_its_times_on_the_monotonic_clock),
		decode_test(on_another_clock_a_span_counts_back_from_its_stamp),
		decode_test(texts_name_a_thread_a_frame_or_a_block),
		decode_test(what_the_library_could_not_measure_is_warned_of),
		decode_test(a_counter_reading_gets_a_column),
		decode_test(marker_text_carries_the_same_records),
		decode_test(an_unknown_kind_in_marker_text_is_passed_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
