/* SPDX-License-Identifier: MIT */
/* A decode stage between a test's raw events and its expectations. */
#ifndef TESTS_UNIT_DECODE_FIXTURE_H
#define TESTS_UNIT_DECODE_FIXTURE_H

#include "base/alloc.h"
#include "decode/decode.h"
#include "record_builder.h"

#define RAW_NS (5 * NSEC_PER_SEC)
#define RAW_CPU 3
#define RAW_TID 100

static struct decode_fixture {
	struct sink sink, *decode;
	struct trace *trace;
	struct kernel *kernel;
	struct error err;
	struct event raw; /* the time, CPU, thread and flags of what is sent next */
	struct buf data;
	VEC(struct event *) events; /* all but EVENT_TASK, which is applied to the trace */
	size_t expected; /* how many of them the test has looked at */
} fixture;

static inline int keep_event(struct sink *sink, const struct event *event)
{
	if (event->kind == EVENT_TASK)
		trace_apply_task(fixture.trace, event);
	else
		vec_push(&fixture.events, event_dup(event));
	return 0;
}

static inline int set_up(void **state)
{
	fixture =
		(struct decode_fixture){ .sink.put = keep_event,
					 .trace = trace_new(),
					 .raw = { .ts = RAW_NS, .cpu = RAW_CPU, .tid = RAW_TID } };
	fixture.kernel = kernel_new(fixture.trace);
	fixture.kernel->long_size = sizeof(u64);
	fixture.decode = decode_open(fixture.trace, false, &fixture.sink, &fixture.err);
	return 0;
}

static inline void expect_nothing(void)
{
	assert_int_equal(fixture.events.count, fixture.expected);
}

/* An event that the test did not expect fails it. */
static inline int tear_down(void **state)
{
	expect_nothing();
	vec_for_each(event, &fixture.events)
		free(*event);
	vec_release(&fixture.events);
	buf_release(&fixture.data);
	decode_close(fixture.decode);
	trace_free(fixture.trace);
	return 0;
}

#define decode_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static inline void send_record(struct record record)
{
	struct event raw = fixture.raw;

	raw.kind = EVENT_RECORD;
	raw.record = record;
	assert_int_equal(sink_put(fixture.decode, &raw), 0);
}

/* A record of a new type, with the arguments of build_type() and build_record(). */
static inline void send_tracepoint(const char *event, const char *declarations, const char *values)
{
	struct built_type built = build_type(fixture.kernel, event, declarations, "\"\"");

	send_record(build_record(&built, values, &fixture.data));
}

static inline void send_marker(const char *text)
{
	char *values = xasprintf("buf=%s\n", text);

	send_tracepoint("ftrace:print", "unsigned long ip; char buf[]", values);
	free(values);
}

/* The next event that came out. */
static inline const struct event *expect(enum event_kind kind)
{
	const struct event *event;

	assert_true(fixture.expected < fixture.events.count);
	event = fixture.events.items[fixture.expected++];
	assert_string_equal(event_kind_name(event->kind), event_kind_name(kind));
	assert_true(event->flags & EVENT_DECODED);
	return event;
}

#define assert_name(id, expected) assert_string_equal(trace_string(fixture.trace, id), expected)

static inline void assert_text(struct text text, const char *expected)
{
	assert_name(trace_intern(fixture.trace, text), expected);
}

static inline const struct event *expect_named(enum event_kind kind, const char *name)
{
	const struct event *event = expect(kind);

	assert_name(event->name, name);
	return event;
}

static inline const struct task *known_task(s32 tid)
{
	const struct task *task = trace_find_task(fixture.trace, tid, fixture.raw.ts);

	assert_non_null(task);
	return task;
}

static inline bool has_note(const char *words)
{
	vec_for_each(note, &fixture.trace->notes) {
		if (strstr(trace_string(fixture.trace, note->text), words))
			return true;
	}
	return false;
}

#endif
