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
};

struct android_pass {
	struct android *android;
	struct sink *sink;
	bool sent_tables;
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
	method_trace_rewind(&android->file);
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

static int send_record_counts(struct android_pass *pass, struct trace *trace)
{
	static const char *const names[METHOD_ACTION_COUNT] = { "enter", "exit", "unwind" };
	int ret = 0;

	for (int action = 0; action < METHOD_ACTION_COUNT && ret >= 0; action++) {
		str_id name = trace_intern(trace, text_of(names[action]));
		struct event event = event_of_record_count(name, pass->android->records[action]);

		if (event.record_count)
			ret = sink_put(pass->sink, &event);
	}
	return ret;
}

static int send_tasks(struct android_pass *pass)
{
	int ret = 0;

	for (size_t tid = 0; tid < pass->android->threads.count && ret >= 0; tid++) {
		str_id name = *vec_at(&pass->android->file.thread_names, tid);
		struct event event =
			event_of_task(event_tid(tid), name, pass->android->file.pid, RANK_KERNEL);

		if (pass->android->threads.items[tid].has_records)
			ret = sink_put(pass->sink, &event);
	}
	return ret;
}

static int switch_to(struct android_pass *pass, s32 tid)
{
	struct event event = { .ts = pass->now_ns,
			       .kind = EVENT_SWITCH,
			       .flags = EVENT_PRECOUNTED,
			       .tid = pass->running,
			       .sched_switch = { .next_tid = tid, .prev_state = PREV_UNKNOWN } };

	if (tid == pass->running)
		return 0;
	pass->running = tid;
	return sink_put(pass->sink, &event);
}

static int send_edge(struct android_pass *pass, const struct method_record *record, u32 method_id,
		     enum event_kind kind, u8 flags)
{
	const struct method *method = method_trace_method(&pass->android->file, method_id);
	struct event event = { .ts = pass->now_ns,
			       .kind = (u8)kind,
			       .flags = flags | EVENT_PRECOUNTED,
			       .cpu = pass->android->file.shared_clock ? NO_CPU : 0,
			       .tid = event_tid(record->tid),
			       .name = method->name };

	if (kind == EVENT_BEGIN) {
		event.text = trace_text(pass->android->file.source->trace, method->text);
		event.site = method->site;
	}
	return sink_put(pass->sink, &event);
}

/* Moves the clock to the record. A thread's 32 bits of microseconds wrap after 71 minutes. */
static int advance(struct android_pass *pass, struct method_thread *thread,
		   const struct method_record *record)
{
	s32 elapsed_us = thread->started ? (s32)(record->usec - thread->usec) : 0;
	s64 elapsed_ns = max(elapsed_us, 0) * NSEC_PER_USEC;
	int ret = 0;

	thread->usec = record->usec;
	if (pass->android->file.shared_clock)
		pass->now_ns = thread->started ? thread->now_ns : record->usec * NSEC_PER_USEC;
	else
		ret = switch_to(pass, event_tid(record->tid));
	pass->now_ns = min(pass->now_ns + elapsed_ns, LIMIT_TIME_NS);
	thread->now_ns = pass->now_ns;
	return ret;
}

static int send_record(struct android_pass *pass, const struct method_record *record)
{
	struct method_thread *thread = vec_at(&pass->android->threads, record->tid);
	size_t unseen = thread->started ? 0 : thread->already_open.count;
	int ret = advance(pass, thread, record);

	thread->started = true;
	while (unseen && ret >= 0)
		ret = send_edge(pass, record, thread->already_open.items[--unseen], EVENT_BEGIN,
				EVENT_INFERRED);
	if (ret < 0)
		return ret;
	return send_edge(pass, record, record->method,
			 record->action == METHOD_ENTER ? EVENT_BEGIN : EVENT_END, 0);
}

static void android_start(struct source *source)
{
	struct android_pass *pass = source->pass;

	pass->android = source->state;
	pass->sink = source->sink;
	vec_for_each(thread, &pass->android->threads)
		thread->started = false;
}

static int android_step(struct source *source)
{
	struct android_pass *pass = source->pass;
	int ret = 0;

	if (!pass->sent_tables) {
		pass->sent_tables = true;
		ret = send_record_counts(pass, source->trace) ?: send_tasks(pass);
	}
	for (int i = 0; i < STEP_RECORDS && ret >= 0; i++) {
		struct method_record record;

		ret = method_trace_next(&pass->android->file, &record);
		if (ret <= 0)
			return ret ?: switch_to(pass, 0);
		ret = send_record(pass, &record);
	}
	return ret < 0 ? ret : 1;
}

static void android_stop(struct source *source)
{
	struct android *android = source->state;

	method_trace_rewind(&android->file);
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
	.pass_size = sizeof(struct android_pass),
	.start = android_start,
	.step = android_step,
	.stop = android_stop,
	.close = android_close,
};
REGISTER(readers, android_reader);
