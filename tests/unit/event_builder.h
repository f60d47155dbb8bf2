/* SPDX-License-Identifier: MIT */
/* Builds a stream of events, a call for each. Add them in order; times are in milliseconds. */
#ifndef TESTS_UNIT_EVENT_BUILDER_H
#define TESTS_UNIT_EVENT_BUILDER_H

#include "base/alloc.h"
#include "trace/trace.h"
#include "unit.h"

#define MS NSEC_PER_MSEC
#define IDLE 0

static struct built_stream {
	struct trace *trace;
	VEC(struct event *) events;
	s32 cpu; /* of the events that are added next */
} stream;

static inline int stream_set_up(void **state)
{
	stream = (struct built_stream){ .trace = trace_new() };
	return 0;
}

static inline int stream_tear_down(void **state)
{
	vec_for_each(event, &stream.events)
		free(*event);
	vec_release(&stream.events);
	trace_free(stream.trace);
	return 0;
}

#define stream_test(name) cmocka_unit_test_setup_teardown(name, stream_set_up, stream_tear_down)

static inline void stream_send(struct sink *sink)
{
	vec_for_each(event, &stream.events)
		assert_int_equal(sink_put(sink, *event), 0);
}

static inline str_id intern(const char *name)
{
	return trace_intern(stream.trace, text_of(name));
}

/* These return the event, for a test to add to. */
static inline struct event *add_copy(s64 ms, s32 tid, struct event event)
{
	event.ts = ms * MS;
	event.cpu = stream.cpu;
	event.tid = tid;
	vec_push(&stream.events, event_dup(&event));
	return vec_last(&stream.events);
}

static inline struct event *add(s64 ms, s32 tid, enum event_kind kind, const char *name)
{
	return add_copy(ms, tid, (struct event){ .kind = (u8)kind, .name = intern(name) });
}

static inline struct event *add_begin(s64 ms, s32 tid, const char *name)
{
	return add(ms, tid, EVENT_BEGIN, name);
}

static inline struct event *add_end(s64 ms, s32 tid)
{
	return add(ms, tid, EVENT_END, NULL);
}

static inline void add_switch(s64 ms, s32 tid, enum prev_state prev_state, s32 next_tid)
{
	struct event *event = add(ms, tid, EVENT_SWITCH, NULL);

	event->sched_switch.prev_state = (u8)prev_state;
	event->sched_switch.next_tid = next_tid;
}

/* By an interrupt if the waker is IDLE. */
static inline void add_wake(s64 ms, s32 waker, s32 tid)
{
	struct event *event = add(ms, waker, EVENT_WAKE, NULL);

	event->flags = waker == IDLE ? EVENT_IN_INTERRUPT : 0;
	event->wake.tid = tid;
	event->wake.target_cpu = NO_CPU;
}

static inline void add_loss(s64 ms, s64 until_ms)
{
	struct event *event = add(ms, NO_TID, EVENT_LOST, NULL);

	event->lost.count = 1;
	event->lost.until_ns = until_ms * MS;
}

static inline struct event *add_task(s64 ms, s32 tid, const char *name, enum task_evidence evidence)
{
	struct event *event = add(ms, tid, EVENT_TASK, name);

	event->task.rank = RANK_KERNEL;
	event->task.evidence = (u8)evidence;
	return event;
}

static inline void add_lock(s64 ms, s32 tid, enum lock_op op)
{
	add(ms, tid, EVENT_LOCK, "mutex")->lock = (struct lock_event){ 0x1000, (u8)op };
}

/* "load:12" is a line of the program's game.c, and "read@libc.so.6" is in that object. */
static inline u32 intern_frame(struct text frame)
{
	struct text line = text_take_until(&frame, '@'), function = text_take_until(&line, ':');
	struct site site = { .function = trace_intern(stream.trace, function) };

	site.object = frame.len ? trace_intern(stream.trace, frame) : intern("game");
	site.file = line.len ? intern("game.c") : 0;
	site.line = line.len ? (u32)strtoul(line.ptr, NULL, 10) : 0;
	return trace_intern_site(stream.trace, site);
}

/* Frames with spaces between them, innermost first; NULL for no stack. */
static inline u32 intern_stack(const char *frames)
{
	struct text rest = text_of(frames);
	u32 sites[32];
	size_t depth = 0;

	while (rest.len && depth < ARRAY_SIZE(sites))
		sites[depth++] = intern_frame(text_take_until(&rest, ' '));
	return trace_intern_stack(stream.trace, sites, depth);
}

/* One for each millisecond. */
static inline void add_samples(s64 ms, s64 count, s32 tid, const char *frames)
{
	for (s64 i = 0; i < count; i++) {
		struct event *event = add(ms + i, tid, EVENT_SAMPLE, NULL);

		event->stack = intern_stack(frames);
		event->sample.period_ns = MS;
	}
}

static inline void add_wait_details(s64 ms, s32 tid, const char *frames, enum reason reason)
{
	struct event *event = add(ms, tid, EVENT_STACK, NULL);

	event->stack = intern_stack(frames);
	event->wait.is_wait = true;
	event->wait.reason = (u8)reason;
}

/* The innermost function of a stack. */
static inline const char *stack_function(const struct trace *trace, u32 stack)
{
	size_t depth;
	const u32 *sites = trace_stack(trace, stack, &depth);

	return depth ? trace_string(trace, trace_site(trace, sites[0]).function) : "";
}

#endif
