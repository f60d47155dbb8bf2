// SPDX-License-Identifier: MIT
/*
 * A range of a .tmk file reads the same with its index as without. Most captures are random: a
 * scheduler, blocks, and by the seed some of the faults and oddities of real ones. The rest are
 * built for one rule of write/tmk/outline.c each, which chance would seldom put to the test.
 * usage: tmk_index [SEEDS]
 */
#include "event_builder.h"
#include "record_builder.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "report/report.h"
#include "write/tmk/tmk.h"

#define CPUS 2
#define THREADS 5
#define STEPS 4000
#define SEGMENT_EVENTS 96
#define RANGES 3

enum oddity {
	MISSING_SWITCH,
	MISSING_WAKE,
	MISSING_EDGE,
	LOSS,
	FENCE,
	EXIT,
	EXEC,
	WHOLE_SPAN,
	LATE_BEGIN,
	ASYNC,
	ASLEEP,
	SILENCE,
	NO_SCHEDULER,
	SHARED_MEMORY,
	FIBER,
	OTHER_KINDS,
	ODDITY_COUNT
};

enum fence { WAIT_START, WAIT_END, SIGNALED, FENCE_COUNT };

static int seed_count = 40;
static const char *const names[] = { "frame", "physics", "draw", "wait" };

static struct {
	bool has[ODDITY_COUNT];
	s64 now_ns;
	s32 running[CPUS];
	struct built_type fences[FENCE_COUNT];
	struct {
		bool is_runnable, is_silent;
		int depth, blocks[8];
	} threads[THREADS + 1];
} world;

static int below(int limit)
{
	return (int)(random() % limit);
}

static bool happens(enum oddity oddity, int one_in)
{
	return world.has[oddity] && !below(one_in);
}

static struct event *emit(s32 tid, enum event_kind kind, const char *name)
{
	struct event *event = add(0, tid, kind, name);

	event->ts = world.now_ns;
	return event;
}

static struct event *mark(s32 tid, enum event_kind kind, const char *name)
{
	struct event *event = emit(tid, kind, name);

	event->cpu = world.has[SHARED_MEMORY] ? NO_CPU : event->cpu;
	return event;
}

static void drop_last_if(bool condition)
{
	if (condition)
		free(stream.events.items[--stream.events.count]);
}

static void take_edge(s32 tid)
{
	int *depth = &world.threads[tid].depth, *blocks = world.threads[tid].blocks;

	if (below(6) >= *depth && (*depth != 1 || below(40))) {
		blocks[*depth] = below(ARRAY_SIZE(names));
		mark(tid, EVENT_BEGIN, names[blocks[(*depth)++]]);
	} else {
		--*depth;
		mark(tid, EVENT_END, below(4) ? names[blocks[*depth]] : NULL);
	}
	drop_last_if(happens(MISSING_EDGE, 150));
}

static void wake(s32 waker, s32 tid)
{
	struct event *event = emit(waker, EVENT_WAKE, NULL);

	event->flags = below(2) ? EVENT_IN_INTERRUPT : 0;
	event->wake = (typeof(event->wake)){ .tid = tid, .target_cpu = below(CPUS) };
	world.threads[tid].is_runnable = true;
	drop_last_if(world.has[NO_SCHEDULER] || happens(MISSING_WAKE, 10));
}

static void note_life(s32 tid, enum task_evidence evidence)
{
	add_task(0, tid, names[below(ARRAY_SIZE(names))], evidence)->ts = world.now_ns;
	world.threads[tid].depth = 0;
}

static void switch_away(s32 tid)
{
	s32 next = 1 + below(THREADS);
	enum prev_state state = below(3) ? PREV_SLEEPING : PREV_RUNNABLE;
	struct event *event;

	if (!world.threads[next].is_runnable || next == world.running[0] ||
	    next == world.running[1])
		next = IDLE;
	if (next == tid)
		return;
	if (tid && happens(EXIT, 100)) {
		state = PREV_DEAD;
		note_life(tid, TASK_DEAD);
	}
	event = emit(tid, EVENT_SWITCH, NULL);
	event->sched_switch = (typeof(event->sched_switch)){ next, .prev_state = (u8)state };
	drop_last_if(world.has[NO_SCHEDULER] || happens(MISSING_SWITCH, 60));
	world.running[stream.cpu] = next;
	world.threads[tid].is_runnable = state == PREV_RUNNABLE;
	if (state == PREV_DEAD) {
		world.now_ns += MS;
		note_life(tid, TASK_CREATED);
	}
}

static void add_fence_event(s32 tid, enum fence fence)
{
	const struct built_type *type = &world.fences[fence];
	struct buf data = { 0 };
	struct event raw = { .kind = EVENT_RECORD,
			     .flags = EVENT_IN_INTERRUPT,
			     .record = build_record(type, "seqno=1", &data) };

	add_copy(0, tid, raw)->ts = world.now_ns;
	buf_release(&data);
}

static void add_oddity(s32 tid)
{
	static const u8 other_kinds[] = { EVENT_MESSAGE,  EVENT_SYSCALL, EVENT_TIMER,
					  EVENT_ANNOTATE, EVENT_ALLOC,	 EVENT_SAMPLE };
	struct event *event;

	if (happens(LOSS, 1500)) {
		event = emit(NO_TID, EVENT_LOST, NULL);
		event->lost = (typeof(event->lost)){ 1, world.now_ns + below(5 * MS) };
	} else if (happens(EXEC, 500)) {
		emit(tid, EVENT_EXEC, NULL);
	} else if (happens(WHOLE_SPAN, 1500)) {
		mark(tid, EVENT_SPAN, "whole")->span.duration_ns = below(5 * MS);
	} else if (happens(LATE_BEGIN, 1500)) {
		event = mark(tid, below(2) ? EVENT_BEGIN : EVENT_SPAN, "late");
		event->ts -= below(20 * MS);
		event->span.duration_ns = event->kind == EVENT_SPAN ? below(MS) : 0;
		event->flags = EVENT_BACKDATED;
	} else if (happens(ASYNC, 80)) {
		mark(tid, below(2) ? EVENT_ASYNC_BEGIN : EVENT_ASYNC_END, "job")->span.id =
			below(4);
	} else if (happens(ASLEEP, 300)) {
		emit(1 + below(THREADS), EVENT_ASLEEP, NULL)->asleep.prev_state = PREV_SLEEPING;
	} else if (happens(FENCE, 50)) {
		add_fence_event(tid, below(FENCE_COUNT));
	} else if (happens(FIBER, 1000)) {
		mark(tid, EVENT_FIBER, NULL)->span.id = below(3);
	} else if (happens(OTHER_KINDS, 15)) {
		mark(tid, other_kinds[below(ARRAY_SIZE(other_kinds))], NULL);
	} else if (happens(SILENCE, 200)) {
		world.threads[tid].is_silent ^= true;
	}
}

static void step(void)
{
	s32 tid = world.running[stream.cpu = below(CPUS)], other = 1 + below(THREADS);
	int choice = below(100);

	world.now_ns += below(4) ? below(30000) : 0;
	if (choice < 10 || (!tid && choice < 60))
		switch_away(tid);
	else if (choice < 20 || !tid)
		wake(tid, other == THREADS && below(100) ? 1 : other); /* one sleeps for long */
	else if (world.threads[tid].is_silent)
		return;
	else if (choice < 26)
		mark(tid, below(20) ? EVENT_COUNTER : EVENT_FRAME, "count");
	else
		take_edge(tid);
	if (tid)
		add_oddity(tid);
}

static void create_world(void)
{
	static const char *const fences[] = { "dma_fence:dma_fence_wait_start",
					      "dma_fence:dma_fence_wait_end",
					      "dma_fence:dma_fence_signaled" };
	struct kernel *kernel = kernel_new(stream.trace);

	world = (typeof(world)){ .now_ns = NSEC_PER_SEC };
	for (size_t i = 0; i < ARRAY_SIZE(fences); i++)
		world.fences[i] = build_type(kernel, fences[i], "u32 seqno", "\"\"");
}

static void generate(int seed)
{
	srandom((unsigned int)seed);
	create_world();
	for (int oddity = 0; oddity < ODDITY_COUNT; oddity++)
		world.has[oddity] = !below(4);
	for (int i = 0; i < STEPS; i++)
		step();
}

static FILE *write_tmk(bool has_index)
{
	FILE *file = fdopen(memfd_create("tmk", 0), "w");
	struct error err;
	struct sink *writer = tmk_writer_open(stream.trace, file, &err);

	if (has_index)
		tmk_writer_add_index(writer, SEGMENT_EVENTS);
	stream_send(writer);
	assert_int_equal(tmk_writer_finish(writer), 0);
	tmk_writer_close(writer);
	return file;
}

struct printer {
	struct sink sink;
	FILE *out;
	const struct trace *trace;
};

static int print_event(struct sink *sink, const struct event *event)
{
	struct printer *printer = container_of(sink, struct printer, sink);

	fprintf(printer->out, "%lld %s %x %d %d %s\n", event_has_time(event) ? event->ts : 0,
		event_kind_name(event->kind), event->flags, event->cpu, event->tid,
		trace_string(printer->trace, event->name));
	return 0;
}

/* What capture_skim() promises. */
static void print_summary(const struct trace *trace, FILE *out)
{
	fprintf(out, "%lld %lld %d\n", trace->summary.start_ns, trace->summary.end_ns,
		trace_span_count(trace, strtab_find(&trace->strings, text_of("frame"))) > 0);
	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
		fputc('0' + trace_has(trace, kind), out);
}

/* The blocks view and the cut of a range. Adds the events that the scan read to *scanned. */
static char *read_range(FILE *file, const struct trim_options *range, u64 *scanned)
{
	const char *path = "/proc/self/fd/100";
	struct report report = REPORT_INIT;
	struct report_item item = { view_find("blocks", &report.options), { &json_renderer } };
	struct error err;
	size_t size;
	char *text;

	dup2(fileno(file), 100);
	item.table.out = open_memstream(&text, &size);
	report.selection.since_ns = range->since_ns;
	report.selection.until_ns = range->until_ns;
	assert_int_equal(capture_open(&(struct capture_options){ &path, 1 }, &report.capture, &err),
			 0);
	assert_int_equal(capture_skim(report.capture), 0);
	*scanned += capture_trace(report.capture)->summary.events;
	print_summary(capture_trace(report.capture), item.table.out);
	assert_int_equal(report_run(&report, &item, 1, &err), 0);
	capture_trim(report.capture, range);
	assert_int_equal(capture_replay(report.capture, REPLAY_RAW,
					&(&(struct printer){ { print_event },
							     item.table.out,
							     capture_trace(report.capture) })
						 ->sink),
			 0);
	capture_close(report.capture);
	fclose(item.table.out);
	return text;
}

static void check_seed(int seed, u64 *all, u64 *skimmed)
{
	FILE *plain, *indexed;

	generate(seed);
	plain = write_tmk(false);
	indexed = write_tmk(true);
	for (int i = 0; i < RANGES; i++) {
		struct trim_options range = { NSEC_PER_SEC +
					      below((int)(world.now_ns - NSEC_PER_SEC)) };
		char *expected, *found;

		range.until_ns = range.since_ns + 1 + below(8 * MS);
		expected = read_range(plain, &range, all);
		found = read_range(indexed, &range, skimmed);
		if (strcmp(expected, found) != 0)
			fail_msg("seed %d, range %d:\n%s\nbut with the index:\n%s", seed, i,
				 expected, found);
		free(expected);
		free(found);
	}
	fclose(plain);
	fclose(indexed);
}

static void a_range_is_the_same_with_an_index(void **state)
{
	u64 all = 0, skimmed = 0;

	for (int seed = 1; seed <= seed_count; seed++) {
		stream_set_up(NULL);
		check_seed(seed, &all, &skimmed);
		stream_tear_down(NULL);
	}
	assert_in_range(skimmed, 1, all * 2 / 3);
}

/*
 * In a built capture, thread ONE begins a block in the first segment. The second segment is
 * the one whose outline is in question, and the range lies before or after it.
 */
enum { ONE = 1, TWO };

static void on_cpu(s32 cpu)
{
	stream.cpu = cpu;
	world.now_ns += NSEC_PER_USEC;
}

static void switch_on(s32 cpu, s32 tid, s32 next)
{
	on_cpu(cpu);
	emit(tid, EVENT_SWITCH, NULL)->sched_switch =
		(typeof((struct event){ 0 }.sched_switch)){ next, .prev_state = PREV_SLEEPING };
}

static void take_turn(s32 cpu, s32 tid)
{
	switch_on(cpu, IDLE, tid);
	switch_on(cpu, tid, IDLE);
}

static void mark_on(s32 cpu, enum event_kind kind)
{
	on_cpu(cpu);
	emit(ONE, kind, "draw");
}

static void wake_on(s32 cpu, s32 waker, s32 tid)
{
	struct event *event;

	on_cpu(cpu);
	event = emit(waker, EVENT_WAKE, NULL);
	event->flags = waker == IDLE ? EVENT_IN_INTERRUPT : 0;
	event->wake.tid = tid;
}

/* Fills it with counters, and returns a range in the middle of those. */
static struct trim_options end_segment(void)
{
	s64 start_ns = world.now_ns;

	do {
		on_cpu(0);
		emit(NO_TID, EVENT_COUNTER, "draw");
	} while (stream.events.count % (4 * SEGMENT_EVENTS));
	return (struct trim_options){ start_ns + 10 * NSEC_PER_USEC,
				      start_ns + 20 * NSEC_PER_USEC };
}

/* ONE goes on running on CPU 0, or sleeps. No kind of event is new after this segment. */
static struct trim_options first_segment(bool sleeps)
{
	create_world();
	wake_on(1, IDLE, TWO);
	take_turn(1, TWO);
	switch_on(0, IDLE, ONE);
	mark_on(0, EVENT_BEGIN);
	mark_on(0, EVENT_BEGIN);
	mark_on(0, EVENT_END);
	if (sleeps)
		switch_on(0, ONE, IDLE);
	return end_segment();
}

static void check_range(struct trim_options range)
{
	FILE *plain = write_tmk(false), *indexed = write_tmk(true);
	u64 all = 0, skimmed = 0;
	char *expected = read_range(plain, &range, &all);
	char *found = read_range(indexed, &range, &skimmed);

	assert_string_equal(found, expected);
	assert_in_range(skimmed, 1, all - 1);
	free(expected);
	free(found);
	fclose(plain);
	fclose(indexed);
}

/* For what the second segment says of the time before it. */
static void check_before(struct trim_options range)
{
	end_segment();
	end_segment();
	check_range(range);
}

/* For the state that it leaves behind. */
static void check_after(void)
{
	struct trim_options range;

	end_segment();
	range = end_segment();
	wake_on(1, IDLE, ONE);
	mark_on(0, EVENT_END);
	check_range(range);
}

static void a_first_block_confirms_the_running_before_it(void **state)
{
	struct trim_options range = first_segment(false);

	mark_on(0, EVENT_COUNTER);
	mark_on(0, EVENT_BEGIN);
	mark_on(0, EVENT_END);
	switch_on(1, IDLE, ONE); /* a switch is missing before this */
	check_before(range);
}

static void a_first_switch_may_contradict_the_sleep_before_it(void **state)
{
	struct trim_options range = first_segment(true);

	take_turn(1, TWO);
	switch_on(1, ONE, IDLE); /* a switch is missing before this */
	take_turn(1, ONE);
	check_before(range);
}

static void the_summary_has_new_kinds_and_blocks(void **state)
{
	struct trim_options range = first_segment(false);

	mark_on(0, EVENT_BEGIN);
	emit(ONE, EVENT_COUNTER, "frame");
	emit(ONE, EVENT_BEGIN, "frame");
	emit(ONE, EVENT_END, "frame");
	mark_on(0, EVENT_MESSAGE);
	check_before(range);
}

static void a_late_begin_falls_into_an_earlier_block(void **state)
{
	struct event *late;
	s64 inside_ns;

	first_segment(false);
	mark_on(0, EVENT_BEGIN);
	mark_on(0, EVENT_BEGIN);
	inside_ns = ++world.now_ns;
	mark_on(0, EVENT_END);
	end_segment();
	late = emit(ONE, EVENT_BEGIN, "late");
	late->ts = inside_ns;
	late->flags = EVENT_BACKDATED;
	check_after();
}

static void the_writer_of_a_marker_is_alive(void **state)
{
	struct trim_options range = first_segment(false);

	take_turn(1, TWO);
	mark_on(0, EVENT_COUNTER);
	check_before(range);
}

static void a_waker_is_alive(void **state)
{
	struct trim_options range = first_segment(false);

	take_turn(1, TWO);
	wake_on(0, ONE, TWO);
	take_turn(1, TWO);
	check_before(range);
}

static void a_switch_parts_a_signal_from_a_wake_up(void **state)
{
	struct trim_options range = first_segment(true);

	take_turn(0, TWO);
	add_fence_event(IDLE, SIGNALED);
	take_turn(0, TWO);
	wake_on(0, IDLE, ONE);
	take_turn(0, TWO);
	check_before(range);
}

static void find_running_by(enum event_kind kind)
{
	first_segment(true);
	take_turn(0, ONE);
	take_turn(1, ONE);
	mark_on(0, kind); /* a switch is missing before this */
	switch_on(0, IDLE, TWO);
	check_after();
}

static void a_counter_shows_a_thread_running(void **state)
{
	find_running_by(EVENT_COUNTER);
}

static void a_frame_mark_shows_a_thread_running(void **state)
{
	find_running_by(EVENT_FRAME);
}

static void a_switch_shows_that_another_thread_has_left(void **state)
{
	first_segment(true);
	take_turn(1, TWO);
	switch_on(0, IDLE, ONE);
	take_turn(0, TWO); /* a switch is missing before this */
	mark_on(NO_CPU, EVENT_COUNTER);
	take_turn(0, TWO);
	check_after();
}

static void a_marker_ends_a_wait_for_a_fence(void **state)
{
	first_segment(false);
	mark_on(0, EVENT_COUNTER);
	add_fence_event(ONE, WAIT_START);
	mark_on(0, EVENT_COUNTER);
	switch_on(0, ONE, IDLE);
	check_after();
}

static void a_loss_spares_a_thread_on_another_cpu(void **state)
{
	first_segment(false);
	add_fence_event(ONE, WAIT_START);
	switch_on(0, ONE, IDLE);
	switch_on(0, IDLE, ONE);
	on_cpu(1);
	emit(NO_TID, EVENT_LOST, NULL)->lost.until_ns = world.now_ns;
	switch_on(0, ONE, IDLE);
	take_turn(0, ONE);
	check_after();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_range_is_the_same_with_an_index),
		stream_test(a_first_block_confirms_the_running_before_it),
		stream_test(a_first_switch_may_contradict_the_sleep_before_it),
		stream_test(the_summary_has_new_kinds_and_blocks),
		stream_test(a_late_begin_falls_into_an_earlier_block),
		stream_test(the_writer_of_a_marker_is_alive),
		stream_test(a_waker_is_alive),
		stream_test(a_switch_parts_a_signal_from_a_wake_up),
		stream_test(a_counter_shows_a_thread_running),
		stream_test(a_frame_mark_shows_a_thread_running),
		stream_test(a_switch_shows_that_another_thread_has_left),
		stream_test(a_marker_ends_a_wait_for_a_fence),
		stream_test(a_loss_spares_a_thread_on_another_cpu),
	};

	if (argc > 1)
		seed_count = (int)strtol(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
