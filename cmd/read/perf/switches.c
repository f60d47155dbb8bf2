// SPDX-License-Identifier: MIT
#include "read/perf/switches.h"

/* In every kernel, a thread that can still run has none of these bits of prev_state. */
#define WAITING_STATES 0xff

/* perf does not say. */
#define USUAL_PRIORITY 120

/* A recording of whole CPUs may have a few breaks too, from losses that its text leaves out. */
#define SWITCHES_PER_BREAK_MIN 10

struct switch_fields {
	bool is_resolved;
	struct field prev_pid, prev_state, next_pid; /* absent unless the type is sched_switch */
};

enum whereabouts { THREAD_UNSEEN, THREAD_ON_CPU, THREAD_OFF_CPU };

struct switched_thread {
	enum whereabouts where;
	bool is_exiting;
	bool has_made_up_cpu;
	s32 cpu;
};

static struct switched_thread *thread_of(struct perf_switches *switches, s32 tid)
{
	return map_get_or_new(&switches->threads, (u32)tid, 0, sizeof(struct switched_thread));
}

static void leave_cpu(struct perf_switches *switches, struct switched_thread *thread)
{
	if (thread->has_made_up_cpu)
		vec_push(&switches->idle_cpus, thread->cpu);
	thread->has_made_up_cpu = false;
	thread->where = THREAD_OFF_CPU;
}

static void set_running(struct perf_switches *switches, s32 cpu, s32 tid)
{
	*(s32 *)map_get_or_new(&switches->running, (u32)cpu, 0, sizeof(tid)) = tid;
}

static const struct switch_fields *fields_of(struct perf_switches *switches,
					     const struct record_type *type)
{
	struct switch_fields *fields =
		map_get_or_new(&switches->fields, type->index, 0, sizeof(*fields));
	struct text name;

	if (fields->is_resolved)
		return fields;
	name = trace_text(type->kernel->trace, type->name);
	if (text_is(name, "sched_switch")) {
		fields->prev_pid = field_find(type, "prev_pid");
		fields->prev_state = field_find(type, "prev_state");
		fields->next_pid = field_find(type, "next_pid");
	}
	switches->has_wakeups |= text_take_prefix(&name, "sched_wak");
	fields->is_resolved = true;
	return fields;
}

bool perf_switches_begins_wait(struct perf_switches *switches, const struct record *record)
{
	return field_int(record, fields_of(switches, record->type)->prev_state) & WAITING_STATES;
}

void perf_switches_take_tracepoint(struct perf_switches *switches, const struct perf_origin *origin,
				   const struct record *record)
{
	const struct switch_fields *fields = fields_of(switches, record->type);
	struct switched_thread *next;
	s32 prev_tid, next_tid;
	const s32 *running;

	if (!fields->next_pid.present)
		return;
	prev_tid = (s32)field_int(record, fields->prev_pid);
	next_tid = (s32)field_int(record, fields->next_pid);
	running = map_get(&switches->running, (u32)origin->cpu, 0);
	switches->tracepoints++;
	switches->breaks += running && *running != prev_tid;
	set_running(switches, origin->cpu, next_tid);
	if (!switches->profile->has_thread_switches)
		return;
	leave_cpu(switches, thread_of(switches, prev_tid));
	next = thread_of(switches, next_tid);
	leave_cpu(switches, next);
	next->where = THREAD_ON_CPU;
	next->cpu = origin->cpu;
}

static struct event switch_of(const struct perf_switches *switches, s64 ts, s32 cpu, s32 prev_tid,
			      enum prev_state state, s32 next_tid)
{
	return (struct event){ .ts = ts,
			       .kind = EVENT_SWITCH,
			       .flags = EVENT_PRECOUNTED,
			       .buffer = switches->profile->buffer,
			       .cpu = cpu,
			       .tid = max(prev_tid, 0),
			       .sched_switch = { max(next_tid, 0), USUAL_PRIORITY, USUAL_PRIORITY,
						 (u8)(prev_tid > 0 ? state : PREV_RUNNABLE) } };
}

static enum prev_state state_after(const struct switched_thread *thread,
				   const struct perf_switch *record)
{
	if (record->is_preempted)
		return PREV_RUNNABLE;
	return thread && thread->is_exiting ? PREV_DEAD : PREV_SLEEPING;
}

static int take_cpu_wide(struct perf_switches *switches, const struct perf_origin *origin,
			 const struct perf_switch *record)
{
	const s32 *running = map_get(&switches->running, (u32)origin->cpu, 0);
	s32 prev = record->is_out ? origin->tid : record->other_tid;
	s32 next = record->is_out ? record->other_tid : origin->tid;
	enum prev_state state = PREV_UNKNOWN;
	struct event event;

	if (running && *running == next)
		return 0;
	/* A thread that has been reaped has no id left. */
	if (prev < 0 && running)
		prev = *running;
	if (record->is_out)
		state = state_after(map_get(&switches->threads, (u32)prev, 0), record);
	set_running(switches, origin->cpu, next);
	event = switch_of(switches, origin->ts, origin->cpu, prev, state, next);
	return sink_put(switches->profile->source->sink, &event);
}

/* Threads that run at once need different CPUs. */
static void place_thread(struct perf_switches *switches, struct switched_thread *thread, s32 cpu)
{
	struct source *source = switches->profile->source;

	thread->where = THREAD_ON_CPU;
	thread->cpu = cpu;
	thread->has_made_up_cpu = cpu < 0;
	if (cpu >= 0)
		return;
	if (switches->idle_cpus.count) {
		thread->cpu = switches->idle_cpus.items[--switches->idle_cpus.count];
		return;
	}
	thread->cpu = switches->made_up_cpus++ % LIMIT_CPUS;
	trace_note(
		source->trace,
		"%s: it does not say on which CPU a thread ran, so the CPUs' numbers are made up; record with --sample-cpu",
		source->input->name);
}

/* The thread on the other side is unknown, and the idle one stands in for it. */
static int move_thread(struct perf_switches *switches, const struct perf_origin *origin,
		       const struct perf_switch *record)
{
	struct switched_thread *thread = thread_of(switches, origin->tid);
	struct event event;

	if (origin->tid <= 0 || thread->where == (record->is_out ? THREAD_OFF_CPU : THREAD_ON_CPU))
		return 0;
	if (thread->where != THREAD_ON_CPU)
		place_thread(switches, thread, origin->cpu);
	event = switch_of(switches, origin->ts, max(thread->cpu, 0),
			  record->is_out ? origin->tid : 0, state_after(thread, record),
			  record->is_out ? 0 : origin->tid);
	event.flags |= EVENT_INFERRED;
	if (record->is_out)
		leave_cpu(switches, thread);
	return sink_put(switches->profile->source->sink, &event);
}

int perf_switches_take(struct perf_switches *switches, const struct perf_origin *origin,
		       const struct perf_switch *record)
{
	if (record->is_cpu_wide && origin->cpu >= 0)
		return take_cpu_wide(switches, origin, record);
	return move_thread(switches, origin, record);
}

int perf_switches_saw_running(struct perf_switches *switches, const struct perf_origin *origin)
{
	if (!switches->profile->has_thread_switches || !origin->ts ||
	    thread_of(switches, origin->tid)->where != THREAD_UNSEEN)
		return 0;
	return move_thread(switches, origin, &(struct perf_switch){ .is_out = false });
}

int perf_switches_saw_exit(struct perf_switches *switches, const struct perf_origin *origin)
{
	struct switched_thread *thread = thread_of(switches, origin->tid);

	thread->is_exiting = true;
	if (!switches->profile->has_thread_switches || thread->where != THREAD_ON_CPU)
		return 0;
	return move_thread(switches, origin, &(struct perf_switch){ .is_out = true });
}

/* Without -a, the tracepoints fire only while one of the program's threads has the CPU. */
void perf_switches_finish(const struct perf_switches *switches)
{
	struct source *source = switches->profile->source;

	if (switches->profile->has_thread_switches) {
		if (switches->tracepoints || switches->has_wakeups)
			trace_note(
				source->trace,
				"%s: perf followed only some threads, so the states of the others are not to be trusted; record with -a",
				source->input->name);
	} else if (switches->breaks * SWITCHES_PER_BREAK_MIN > switches->tracepoints) {
		trace_warn(
			source->trace,
			"%s: many of its switches are missing, so by itself it gives no true thread states or waits; record with -a or --switch-events",
			source->input->name);
	}
}

void perf_switches_forget_thread(struct perf_switches *switches, s32 tid)
{
	struct switched_thread *thread = map_remove(&switches->threads, (u32)tid, 0);

	if (thread)
		leave_cpu(switches, thread);
	free(thread);
}

void perf_switches_forget_all(struct perf_switches *switches)
{
	map_release(&switches->threads, free);
	map_release(&switches->running, free);
	vec_release(&switches->idle_cpus);
	switches->made_up_cpus = 0;
}

void perf_switches_release(struct perf_switches *switches)
{
	perf_switches_forget_all(switches);
	map_release(&switches->fields, free);
}
