// SPDX-License-Identifier: MIT
/* The three dialects of marker text: atrace, tracemark's own and gpuvis. */
#include "decode_fixture.h"

static void assert_is_message(const char *text)
{
	send_marker(text);
	assert_text(expect(EVENT_MESSAGE)->text, text);
}

static void text_in_no_dialect_is_a_message(void **state)
{
	assert_is_message("Entering idle");
	assert_is_message("Busy|12|x");
	assert_is_message("C|12|no value");
	assert_is_message("read offset=12 tid=7");
	assert_is_message("");
}

static void a_uprobe_called_print_is_no_marker(void **state)
{
	struct built_type built =
		build_type(fixture.kernel, "uprobes:print", "__data_loc char[] buf", "\"\"");

	send_record(build_record(&built, "buf=B|12|x", &fixture.data));
	expect_nothing();
	assert_false(built.type->marker.present);
}

static void a_drivers_tracing_mark_write_is_a_marker_if_it_has_the_text(void **state)
{
	send_tracepoint("vendor:tracing_mark_write", "__data_loc char[] buf", "buf=B|12|flip");
	expect_named(EVENT_BEGIN, "flip");
	send_tracepoint("vendor:tracing_mark_write", "int pid; __data_loc char[] name",
			"name=flip");
	expect_nothing();
}

static void atrace_blocks_claim_their_process(void **state)
{
	send_marker("B|12|draw|all");
	assert_int_equal(expect_named(EVENT_BEGIN, "draw|all")->tid, RAW_TID);
	send_marker("E");
	expect_named(EVENT_END, "");
	send_marker("E|12");
	expect_named(EVENT_END, "");
	assert_int_equal(known_task(RAW_TID)->pid, 12);
	assert_int_equal(known_task(RAW_TID)->pid_rank, RANK_CLAIMED);
}

static void atrace_counters_are_whole_or_real(void **state)
{
	const struct event *event;

	send_marker("C|12|in|out|-5");
	event = expect_named(EVENT_COUNTER, "in|out");
	assert_false(event->counter.is_real);
	assert_int_equal(event->counter.value, -5);
	send_marker("C|12|load|0.25");
	event = expect_named(EVENT_COUNTER, "load");
	assert_true(event->counter.is_real && event->counter.real == 0.25);
}

static void expect_async(enum event_kind kind, const char *name, u64 id, s32 scope,
			 const char *track)
{
	const struct event *event = expect_named(kind, name);

	assert_int_equal(event->span.id, id);
	assert_int_equal(event->span.scope, scope);
	assert_name(event->span.track, track);
}

static void atrace_async_spans_pair_within_a_process(void **state)
{
	send_marker("S|12|load|7");
	expect_async(EVENT_ASYNC_BEGIN, "load", 7, 12, "");
	send_marker("F|12|load|7");
	expect_async(EVENT_ASYNC_END, "load", 7, 12, "");
	send_marker("G|12|net|get|8");
	expect_async(EVENT_ASYNC_BEGIN, "get", 8, 12, "net");
	send_marker("H|12|net|8");
	expect_async(EVENT_ASYNC_END, "", 8, 12, "net");
}

static void atrace_instants_may_have_a_track(void **state)
{
	const struct event *event;

	send_marker("I|12|saved");
	assert_text(expect(EVENT_MESSAGE)->text, "saved");
	send_marker("N|12|net|timeout");
	event = expect(EVENT_MESSAGE);
	assert_text(event->text, "timeout");
	assert_name(event->span.track, "net");
}

static void atrace_clock_sync_gives_an_offset_and_no_event(void **state)
{
	send_marker("trace_event_clock_sync: parent_ts=7.5");
	expect_nothing();
	assert_string_equal(trace_meta(fixture.trace, META_SYNC_MONO), "2500000000");
}

static void tagged_blocks_have_a_name_and_a_text(void **state)
{
	send_marker("B|12|mesh a\\x7cb|tm:mesh %s");
	assert_text(expect_named(EVENT_BEGIN, "mesh %s")->text, "mesh a|b");
	send_marker("E|12|tm:mesh %s");
	expect_named(EVENT_END, "mesh %s");
}

static void a_site_is_for_later_blocks_of_its_own_process(void **state)
{
	struct site site;

	send_marker("I|12|tm:site|20|draw|draw_scene|src/scene.c");
	send_marker("B|12|draw");
	site = trace_site(fixture.trace, expect_named(EVENT_BEGIN, "draw")->site);
	assert_int_equal(site.line, 20);
	assert_name(site.function, "draw_scene");
	assert_name(site.file, "src/scene.c");
	send_marker("B|13|draw");
	assert_int_equal(expect_named(EVENT_BEGIN, "draw")->site, 0);
}

static void tagged_counters_and_async_spans_are_unescaped(void **state)
{
	send_marker("C|12|tm:a\\x7cb|-5");
	assert_int_equal(expect_named(EVENT_COUNTER, "a|b")->counter.value, -5);
	send_marker("S|12|tm:a\\x7cb|7");
	expect_async(EVENT_ASYNC_BEGIN, "a|b", 7, 12, "");
	send_marker("F|12|tm:a\\x7cb|7");
	expect_async(EVENT_ASYNC_END, "a|b", 7, 12, "");
}

/* The start, "10000" in base 64, is 1 << 24. */
static void a_whole_span_keeps_its_own_start_only_on_the_same_clock(void **state)
{
	const struct event *event;

	fixture.raw.ts = (1 << 24) + 900;
	send_marker("I|12|tm:span|10000|500|draw|sky");
	event = expect_named(EVENT_SPAN, "draw");
	assert_int_equal(event->ts, 1 << 24);
	assert_int_equal(event->span.duration_ns, 500);
	assert_text(event->text, "sky");
	assert_true(event->flags & EVENT_BACKDATED);

	fixture.raw.ts = RAW_NS;
	send_marker("I|12|tm:span|10000|500|draw");
	assert_int_equal(expect(EVENT_SPAN)->ts, RAW_NS - 500);
}

static void verbs_give_frames_messages_and_unseen_edges(void **state)
{
	send_marker("I|12|tm:frame");
	expect(EVENT_FRAME);
	send_marker("I|12|tm:message one\\x0atwo");
	assert_text(expect(EVENT_MESSAGE)->text, "one\ntwo");
	send_marker("I|12|tm:open|main");
	assert_true(expect_named(EVENT_BEGIN, "main")->flags & EVENT_INFERRED);
	send_marker("I|12|tm:close|");
	assert_true(expect_named(EVENT_END, "")->flags & EVENT_INFERRED);
	send_marker("I|12|tm:snapshot");
	send_marker("I|12|tm:thread|4");
	expect_nothing();
}

static void an_unknown_or_damaged_verb_is_a_message(void **state)
{
	send_marker("I|12|tm:future|1");
	assert_text(expect(EVENT_MESSAGE)->text, "tm:future|1");
	send_marker("I|12|tm:span|?|500|draw");
	assert_text(expect(EVENT_MESSAGE)->text, "tm:span|?|500|draw");
}

static const struct event *expect_span(const char *name, s64 start_ns, s64 duration_ns)
{
	const struct event *event = expect_named(EVENT_SPAN, name);

	assert_int_equal(event->ts, start_ns);
	assert_int_equal(event->span.duration_ns, duration_ns);
	return event;
}

static void a_negative_gpuvis_duration_ends_at_its_marker(void **state)
{
	send_marker("draw (lduration=-2000)");
	assert_true(expect_span("draw", RAW_NS - 2000, 2000)->flags & EVENT_WRITTEN_AT_END);
	send_marker("vsync (duration=1.5ms)");
	assert_false(expect_span("vsync", RAW_NS, 1500000)->flags & EVENT_WRITTEN_AT_END);
}

static void gpuvis_tokens_move_a_block_in_time_and_to_a_thread(void **state)
{
	send_marker("job (lduration=300 offset=-1000 tid=7)");
	assert_int_equal(expect_span("job", RAW_NS - 1000, 300)->tid, 7);
}

static void a_gpuvis_parent_that_starts_within_its_child_is_moved_back(void **state)
{
	send_marker("child (lduration=-50000)");
	expect_span("child", RAW_NS - 50000, 50000);
	fixture.raw.ts += 20000;
	send_marker("parent (lduration=-65000)");
	assert_false(expect_span("parent", RAW_NS - 50000, 65000)->flags & EVENT_OVERLAPS);
}

static void gpuvis_contexts_pair_within_a_thread_or_everywhere(void **state)
{
	send_marker("start (begin_ctx=4)");
	expect_async(EVENT_ASYNC_BEGIN, "start", 4, RAW_TID, "gpuvis ctx");
	send_marker("stop (end_gctx=4)");
	expect_async(EVENT_ASYNC_END, "stop", 4, 0, "gpuvis gctx");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		decode_test(text_in_no_dialect_is_a_message),
		decode_test(a_uprobe_called_print_is_no_marker),
		decode_test(a_drivers_tracing_mark_write_is_a_marker_if_it_has_the_text),
		decode_test(atrace_blocks_claim_their_process),
		decode_test(atrace_counters_are_whole_or_real),
		decode_test(atrace_async_spans_pair_within_a_process),
		decode_test(atrace_instants_may_have_a_track),
		decode_test(atrace_clock_sync_gives_an_offset_and_no_event),
		decode_test(tagged_blocks_have_a_name_and_a_text),
		decode_test(a_site_is_for_later_blocks_of_its_own_process),
		decode_test(tagged_counters_and_async_spans_are_unescaped),
		decode_test(a_whole_span_keeps_its_own_start_only_on_the_same_clock),
		decode_test(verbs_give_frames_messages_and_unseen_edges),
		decode_test(an_unknown_or_damaged_verb_is_a_message),
		decode_test(a_negative_gpuvis_duration_ends_at_its_marker),
		decode_test(gpuvis_tokens_move_a_block_in_time_and_to_a_thread),
		decode_test(a_gpuvis_parent_that_starts_within_its_child_is_moved_back),
		decode_test(gpuvis_contexts_pair_within_a_thread_or_everywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
