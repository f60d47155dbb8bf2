// SPDX-License-Identifier: MIT
/*
 * Android method traces as blocks.
 *
 * A record has its thread's CPU time, the wall time, or both. CPU time becomes made-up
 * switches. With that clock alone, the order in the file is the only order across threads,
 * so we lay the records out as one CPU would have run them. With both, each thread has a CPU
 * to itself, and leaves it once it has run for the CPU time between two of its records.
 */
#include "base/alloc.h"
#include "read/android/method_trace.h"

/* Stands in for a thread id of 0, which means idle everywhere else. */
#define TID_FOR_ZERO 0x10000

struct method_thread {
	bool has_records;
	s32 cpu; /* the made-up one */
	u32 depth;
	VEC(u32) already_open; /* methods left but never entered, innermost first */

	/* Of the current pass. */
	bool started;
	u32 cpu_usec, wall_usec; /* of its last record */
	s64 wall_ns;
	s64 now_ns; /* where that record was put */
};

struct android {
	struct method_trace file;
	VEC(struct method_thread) threads; /* by tid */
	u64 records[METHOD_ACTION_COUNT];
	enum method_clock clock;
};

struct android_pass {
	struct android *android;
	struct sink *sink;
	bool sent_tables;
	s32 running; /* on the one CPU of METHOD_CLOCK_CPU; 0 for idle */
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

/* Returns false if there are not enough to give each thread its own. */
static bool assign_cpus(struct android *android)
{
	s32 count = 0;

	vec_for_each(thread, &android->threads)
		if (thread->has_records)
			thread->cpu = count++;
	return count <= LIMIT_CPUS;
}

static void choose_clock(struct android *android, struct source *source)
{
	android->clock = method_trace_clock(&android->file);
	if (android->clock == METHOD_CLOCK_DUAL && !assign_cpus(android)) {
		trace_warn(source->trace,
			   "%s: its threads' CPU time is left out: there are more than %d of them",
			   source->input->name, LIMIT_CPUS);
		android->clock = METHOD_CLOCK_WALL;
	}
	if (android->clock == METHOD_CLOCK_CPU)
		trace_note(source->trace,
			   "this method trace has each thread's CPU time and no common clock; "
			   "its records are laid out in order, as one CPU would have run them");
	else if (android->clock == METHOD_CLOCK_DUAL)
		trace_note(
			source->trace,
			"a method trace says how long a thread ran, but not on which CPU or why "
			"it stopped: the CPUs and switches are made up, and the rest is unknown");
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
	choose_clock(android, source);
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

static int send_switch(struct android_pass *pass, s64 ts, s32 cpu, s32 prev_tid, s32 next_tid)
{
	struct event event = { .ts = ts,
			       .kind = EVENT_SWITCH,
			       .flags = EVENT_PRECOUNTED,
			       .cpu = cpu,
			       .tid = prev_tid,
			       .sched_switch = { .next_tid = next_tid,
						 .prev_state = PREV_UNKNOWN } };

	return sink_put(pass->sink, &event);
}

static int switch_to(struct android_pass *pass, s32 tid)
{
	s32 previous = pass->running;

	pass->running = tid;
	return tid == previous ? 0 : send_switch(pass, pass->now_ns, 0, previous, tid);
}

static s32 cpu_of(const struct android *android, u16 tid)
{
	return android->clock == METHOD_CLOCK_WALL ? NO_CPU : android->threads.items[tid].cpu;
}

static int send_edge(struct android_pass *pass, const struct method_record *record, u32 method_id,
		     enum event_kind kind, u8 flags)
{
	const struct method *method = method_trace_method(&pass->android->file, method_id);
	struct event event = { .ts = pass->now_ns,
			       .kind = (u8)kind,
			       .flags = flags | EVENT_PRECOUNTED,
			       .cpu = cpu_of(pass->android, record->tid),
			       .tid = event_tid(record->tid),
			       .name = method->name };

	if (kind == EVENT_BEGIN) {
		event.text = trace_text(pass->android->file.source->trace, method->text);
		event.site = method->site;
	}
	return sink_put(pass->sink, &event);
}

/* 32 bits of microseconds wrap after 71 minutes. */
static s64 elapsed_ns(u32 from_usec, u32 to_usec)
{
	return max((s32)(to_usec - from_usec), 0) * NSEC_PER_USEC;
}

/* The two clocks are not read at once. A record waits for its CPU time, which so stays exact. */
static int run_then_wait(struct android_pass *pass, const struct method_thread *thread, s32 tid,
			 s64 ran_ns)
{
	s64 stop_ns = min(thread->now_ns + ran_ns, LIMIT_TIME_NS);
	int ret = 0;

	pass->now_ns = thread->started ? max(thread->wall_ns, stop_ns) : thread->wall_ns;
	if (thread->started && pass->now_ns == stop_ns)
		return 0;
	if (thread->started)
		ret = send_switch(pass, stop_ns, thread->cpu, tid, 0);
	return ret < 0 ? ret : send_switch(pass, pass->now_ns, thread->cpu, 0, tid);
}

/* Moves the clock to the record. */
static int advance(struct android_pass *pass, struct method_thread *thread,
		   const struct method_record *record)
{
	s64 ran_ns = thread->started ? elapsed_ns(thread->cpu_usec, record->cpu_usec) : 0;
	s64 wall_ns = thread->started ?
			      thread->wall_ns + elapsed_ns(thread->wall_usec, record->wall_usec) :
			      record->wall_usec * NSEC_PER_USEC;
	int ret = 0;

	thread->cpu_usec = record->cpu_usec;
	thread->wall_usec = record->wall_usec;
	thread->wall_ns = min(wall_ns, LIMIT_TIME_NS);
	if (pass->android->clock == METHOD_CLOCK_DUAL) {
		ret = run_then_wait(pass, thread, event_tid(record->tid), ran_ns);
	} else if (pass->android->clock == METHOD_CLOCK_WALL) {
		pass->now_ns = thread->wall_ns;
	} else {
		ret = switch_to(pass, event_tid(record->tid));
		pass->now_ns = min(pass->now_ns + ran_ns, LIMIT_TIME_NS);
	}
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

static int leave_cpus(struct android_pass *pass)
{
	const struct android *android = pass->android;
	int ret = 0;

	if (android->clock != METHOD_CLOCK_DUAL)
		return switch_to(pass, 0);
	for (size_t tid = 0; tid < android->threads.count && ret >= 0; tid++) {
		const struct method_thread *thread = &android->threads.items[tid];

		if (thread->started)
			ret = send_switch(pass, thread->now_ns, thread->cpu, event_tid(tid), 0);
	}
	return ret;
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
			return ret ?: leave_cpus(pass);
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
