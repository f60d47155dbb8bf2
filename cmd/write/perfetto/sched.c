// SPDX-License-Identifier: MIT
/* Threads and scheduler events, from which Perfetto works out CPU slices and thread states. */
#include "base/alloc.h"
#include "format/sched_record.h"
#include "write/perfetto/perfetto.h"
#include "write/perfetto/proto.h"
#include "write/tracks/scheduling.h"

#define BUNDLE_BYTES 4096

struct perfetto_sched {
	struct scheduling scheduling;
	struct trace *trace;
	FILE *out;
	s64 shift_ns;
	struct buf packet;
	VEC(struct buf) bundles; /* events not yet written, by CPU */
};

static void write_system_info(struct perfetto_sched *writer)
{
	struct buf *out = &writer->packet;
	size_t packet = packet_open(out);
	size_t info = proto_open(out, PACKET_SYSTEM_INFO);
	size_t utsname = proto_open(out, SYSTEM_UTSNAME);

	proto_string(out, UTSNAME_SYSNAME, text_of("Linux"));
	proto_string(out, UTSNAME_VERSION, text_of(trace_meta(writer->trace, META_UNAME)));
	proto_string(out, UTSNAME_RELEASE, text_of(SCHED_STATE_RELEASE));
	proto_close(out, utsname);
	proto_close(out, info);
	proto_close(out, packet);
	packets_flush(out, writer->out);
}

static void put_process(struct buf *out, const struct trace *trace, const struct task *leader)
{
	size_t process = proto_open(out, TREE_PROCESS);
	str_id name = trace_process_name(trace, leader);

	proto_int(out, TREE_PROCESS_PID, leader->tid);
	if (name)
		proto_string(out, TREE_PROCESS_CMDLINE, trace_text(trace, name));
	proto_close(out, process);
}

static void put_thread(struct buf *out, const struct trace *trace, const struct task *task)
{
	size_t thread = proto_open(out, TREE_THREAD);

	proto_int(out, TREE_THREAD_TID, task->tid);
	if (task->name)
		proto_string(out, TREE_THREAD_NAME, trace_text(trace, task->name));
	proto_int(out, TREE_THREAD_TGID, task->pid);
	proto_close(out, thread);
}

s64 perfetto_task_time(struct trace *trace, const struct task *task)
{
	const struct task *process;

	if (!trace_reuses_id(trace, task->tid) && !trace_reuses_id(trace, task_process_id(task)))
		return TIME_UNKNOWN;
	process = trace_process(trace, task);
	return max(trace->summary.start_ns,
		   max(task->generation ? task->first_ns : TIME_UNKNOWN,
		       process->generation ? process->first_ns : TIME_UNKNOWN));
}

/* Tells which process each thread is in, which scheduler events do not. */
static void write_process_tree(struct perfetto_sched *writer, const struct model *model)
{
	struct buf *out = &writer->packet;

	for (size_t i = 0; i < model_thread_count(model); i++) {
		const struct task *task = model_thread_at(model, i)->task;
		s64 ts = max(perfetto_task_time(writer->trace, task),
			     writer->trace->summary.start_ns);
		size_t packet, tree;

		if (task->tid <= 0 || task->pid <= 0)
			continue;
		packet = packet_open(out);
		proto_int(out, PACKET_TIMESTAMP, ts + writer->shift_ns);
		tree = proto_open(out, PACKET_PROCESS_TREE);
		if (task->tid == task->pid)
			put_process(out, writer->trace, task);
		put_thread(out, writer->trace, task);
		proto_close(out, tree);
		proto_close(out, packet);
		packets_flush(out, writer->out);
	}
}

static void write_bundle(struct perfetto_sched *writer, size_t cpu)
{
	struct buf *events = &writer->bundles.items[cpu], *out = &writer->packet;
	size_t packet, bundle;

	if (!events->len)
		return;
	packet = packet_open(out);
	bundle = proto_open(out, PACKET_FTRACE_EVENTS);
	proto_uint(out, BUNDLE_CPU, cpu);
	buf_put_text(out, buf_text(events));
	proto_close(out, bundle);
	proto_close(out, packet);
	packets_flush(out, writer->out);
	events->len = 0;
}

static void put_switch(struct buf *out, const struct sched_record *record)
{
	size_t fields = proto_open(out, FTRACE_SCHED_SWITCH);

	proto_string(out, SWITCH_PREV_COMM, record->task.comm);
	proto_int(out, SWITCH_PREV_PID, record->task.pid);
	proto_int(out, SWITCH_PREV_PRIO, record->task.prio);
	proto_int(out, SWITCH_PREV_STATE, record->prev_state);
	proto_string(out, SWITCH_NEXT_COMM, record->next.comm);
	proto_int(out, SWITCH_NEXT_PID, record->next.pid);
	proto_int(out, SWITCH_NEXT_PRIO, record->next.prio);
	proto_close(out, fields);
}

static void put_waking(struct buf *out, const struct sched_record *record, bool in_interrupt)
{
	size_t fields;

	if (in_interrupt)
		proto_uint(out, FTRACE_COMMON_FLAGS, RECORD_IN_HARDIRQ);
	fields = proto_open(out, FTRACE_SCHED_WAKING);
	proto_string(out, WAKING_COMM, record->task.comm);
	proto_int(out, WAKING_PID, record->task.pid);
	proto_int(out, WAKING_PRIO, record->task.prio);
	proto_int(out, WAKING_TARGET_CPU, record->target_cpu);
	proto_close(out, fields);
}

static void on_event(struct scheduling *self, const struct event *event)
{
	struct perfetto_sched *writer = container_of(self, struct perfetto_sched, scheduling);
	struct sched_record record = sched_record_of(writer->trace, event, SCHED_FOR_VIEWERS);
	struct buf *events;
	size_t opened;

	if (event->cpu >= PERFETTO_CPUS) {
		trace_warn(writer->trace, "Perfetto takes %d CPUs; the others are left out",
			   PERFETTO_CPUS);
		return;
	}
	events = vec_at(&writer->bundles, (size_t)event->cpu);
	opened = proto_open(events, BUNDLE_EVENT);
	proto_int(events, FTRACE_TIMESTAMP, event->ts + writer->shift_ns);
	proto_int(events, FTRACE_PID, max(event->tid, 0));
	if (record.type == SCHED_SWITCH)
		put_switch(events, &record);
	else
		put_waking(events, &record, event->flags & EVENT_IN_INTERRUPT);
	proto_close(events, opened);
	if (events->len >= BUNDLE_BYTES)
		write_bundle(writer, (size_t)event->cpu);
}

/* Perfetto takes an id for a new thread, or process, once it has been told that it is free. */
static void free_reused_ids(struct perfetto_sched *writer)
{
	map_for_each(slot, &writer->trace->tasks.earlier) {
		const struct task *task = slot->value;
		const struct task *next = trace_find_task(writer->trace, task->tid, task->end_ns);
		struct buf *events = vec_at(&writer->bundles, 0);
		size_t opened = proto_open(events, BUNDLE_EVENT), fields;

		proto_int(events, FTRACE_TIMESTAMP, max(next->first_ns - 1 + writer->shift_ns, 0));
		proto_int(events, FTRACE_PID, 0);
		fields = proto_open(events, FTRACE_SCHED_PROCESS_FREE);
		proto_int(events, PROCESS_FREE_PID, task->tid);
		proto_close(events, fields);
		proto_close(events, opened);
		if (events->len >= BUNDLE_BYTES)
			write_bundle(writer, 0);
	}
}

struct perfetto_sched *perfetto_sched_open(struct model *model, s64 shift_ns, FILE *out)
{
	struct perfetto_sched *writer = xnew(struct perfetto_sched);

	writer->trace = model_trace(model);
	writer->out = out;
	writer->shift_ns = shift_ns;
	writer->scheduling.put = on_event;
	scheduling_observe(&writer->scheduling, model);
	write_system_info(writer);
	return writer;
}

void perfetto_sched_close(struct perfetto_sched *writer)
{
	write_process_tree(writer, writer->scheduling.observer.model);
	free_reused_ids(writer);
	for (size_t cpu = 0; cpu < writer->bundles.count; cpu++) {
		write_bundle(writer, cpu);
		buf_release(&writer->bundles.items[cpu]);
	}
	vec_release(&writer->bundles);
	buf_release(&writer->packet);
	scheduling_release(&writer->scheduling);
	free(writer);
}
