// SPDX-License-Identifier: MIT
/*
 * Android method traces as blocks.
 *
 * Their times are usually each thread's own CPU time, so the order in the file
 * is the only order across threads. We lay the records out as one CPU would
 * have run them: a thread gets the CPU for the time since its previous record.
 */
#include "base/alloc.h"
#include "read/android/method_trace.h"

/* Stands in for a thread id of 0, which means idle everywhere else. */
#define TID_FOR_ZERO 0x10000

struct method_thread {
	bool has_records;
	u32 depth;
	VEC(u32) already_open; /* methods left but never entered, innermost first */

	/* Of the current pass. */
	bool started;
	u32 usec;
	s64 now_ns;
};

struct android {
	struct method_trace file;
	VEC(struct method_thread) threads; /* by tid */
	u64 records[METHOD_ACTION_COUNT];

	/* Of the current pass. */
	struct sink *sink;
	s32 running; /* 0 for idle */
	s64 now_ns;
};

static enum reader_match android_match(struct text head)
{
	if (text_take_prefix(&head, "*version\n") || text_take_prefix(&head, METHOD_TRACE_MAGIC))
		return MATCH_CERTAIN;
	return MATCH_NONE;
}

/* Finds the names, and the methods that each thread was in when tracing began. */
static int scan(struct android *android, struct source *source)
{
	struct method_record record;
	u64 count = 0;
	int ret;

	method_trace_rewind(&android->file);
	while ((ret = method_trace_next(&android->file, &record)) > 0) {
		struct method_thread *thread = vec_at(&android->threads, record.tid);

		count++;
		thread->has_records = true;
		android->records[record.action]++;
		if (record.action == METHOD_ENTER)
			thread->depth++;
		else if (thread->depth)
			thread->depth--;
		else if (thread->already_open.count < LIMIT_NESTING)
			vec_push(&thread->already_open, record.method);
		else
			return error_set(source->err, -E2BIG,
					 "thread %u nests more than %d methods", record.tid,
					 LIMIT_NESTING);
	}
	if (!ret && count < android->file.records_stated)
		source_damaged(source, "it has only %llu of its %llu records", count,
			       android->file.records_stated);
	return ret;
}

static int android_open(struct source *source)
{
	struct android *android = xnew(struct android);
	int ret;

	source->state = android;
	android->file.source = source;
	ret = method_trace_open(&android->file);
	if (ret < 0)
		return ret;
	ret = scan(android, source);
	method_trace_part_overloads(&android->file);
	if (!android->file.shared_clock)
		trace_note(source->trace,
			   "this method trace has each thread's CPU time and no common clock; "
			   "its records are laid out in order, as one CPU would have run them");
	return ret;
}

static s32 event_tid(size_t tid)
{
	return tid ? (s32)tid : TID_FOR_ZERO;
}

static int send_tallies(struct android *android, struct trace *trace)
{
	static const char *const names[METHOD_ACTION_COUNT] = { "enter", "exit", "unwind" };
	int ret = 0;

	for (int action = 0; action < METHOD_ACTION_COUNT && ret >= 0; action++) {
		str_id name = trace_intern(trace, text_of(names[action]));
		struct event event = event_of_record_count(name, android->records[action]);

		if (event.record_count)
			ret = sink_put(android->sink, &event);
	}
	return ret;
}

static int send_tasks(struct android *android)
{
	int ret = 0;

	for (size_t tid = 0; tid < android->threads.count && ret >= 0; tid++) {
		str_id name = *vec_at(&android->file.thread_names, tid);
		struct event event =
			event_of_task(event_tid(tid), name, android->file.pid, RANK_KERNEL);

		if (android->threads.items[tid].has_records)
			ret = sink_put(android->sink, &event);
	}
	return ret;
}

static int switch_to(struct android *android, s32 tid)
{
	struct event event = { .ts = android->now_ns,
			       .kind = EVENT_SWITCH,
			       .flags = EVENT_PRECOUNTED,
			       .tid = android->running,
			       .sched_switch = { .next_tid = tid, .prev_state = PREV_UNKNOWN } };

	if (tid == android->running)
		return 0;
	android->running = tid;
	return sink_put(android->sink, &event);
}

static int send_edge(struct android *android, const struct method_record *record, u32 method_id,
		     enum event_kind kind, u8 flags)
{
	const struct method *method = method_trace_method(&android->file, method_id);
	struct event event = { .ts = android->now_ns,
			       .kind = (u8)kind,
			       .flags = flags | EVENT_PRECOUNTED,
			       .cpu = android->file.shared_clock ? NO_CPU : 0,
			       .tid = event_tid(record->tid),
			       .name = method->name };

	if (kind == EVENT_BEGIN) {
		event.text = trace_text(android->file.source->trace, method->text);
		event.site = method->site;
	}
	return sink_put(android->sink, &event);
}

/* Moves the clock to the record. A thread's 32 bits of microseconds wrap after 71 minutes. */
static int advance(struct android *android, struct method_thread *thread,
		   const struct method_record *record)
{
	s32 elapsed_us = thread->started ? (s32)(record->usec - thread->usec) : 0;
	s64 elapsed_ns = max(elapsed_us, 0) * NSEC_PER_USEC;
	int ret = 0;

	thread->usec = record->usec;
	if (android->file.shared_clock)
		android->now_ns = thread->started ? thread->now_ns : record->usec * NSEC_PER_USEC;
	else
		ret = switch_to(android, event_tid(record->tid));
	android->now_ns = min(android->now_ns + elapsed_ns, LIMIT_TIME_NS);
	thread->now_ns = android->now_ns;
	return ret;
}

static int send_record(struct android *android, const struct method_record *record)
{
	struct method_thread *thread = vec_at(&android->threads, record->tid);
	size_t unseen = thread->started ? 0 : thread->already_open.count;
	int ret = advance(android, thread, record);

	thread->started = true;
	while (unseen && ret >= 0)
		ret = send_edge(android, record, thread->already_open.items[--unseen], EVENT_BEGIN,
				EVENT_INFERRED);
	if (ret < 0)
		return ret;
	return send_edge(android, record, record->method,
			 record->action == METHOD_ENTER ? EVENT_BEGIN : EVENT_END, 0);
}

static int android_read(struct source *source, struct sink *sink)
{
	struct android *android = source->state;
	struct method_record record;
	int ret;

	android->sink = sink;
	android->running = 0;
	android->now_ns = 0;
	vec_for_each(thread, &android->threads)
		thread->started = false;
	method_trace_rewind(&android->file);

	ret = send_tallies(android, source->trace);
	if (ret >= 0)
		ret = send_tasks(android);
	while (ret >= 0 && (ret = method_trace_next(&android->file, &record)) > 0)
		ret = send_record(android, &record);
	return ret < 0 ? ret : switch_to(android, 0);
}

static void android_close(struct source *source)
{
	struct android *android = source->state;

	if (!android)
		return;
	vec_for_each(thread, &android->threads)
		vec_release(&thread->already_open);
	vec_release(&android->threads);
	method_trace_release(&android->file);
	free(android);
}

static const struct reader android_reader = {
	.name = "android-method",
	.match = android_match,
	.open = android_open,
	.read = android_read,
	.close = android_close,
};
REGISTER(readers, android_reader);
