// SPDX-License-Identifier: MIT
#include "record/sample/threads.h"

#include <sched.h>

#include "base/units.h"
#include "decode/task_state.h"
#include "record/process/procfs.h"

/* For each CPU. When there are more, the older half goes. */
#define SWITCHES_KEPT_MAX 16384
#define LOCAL_IDS_MAX 65536

struct followed_type {
	enum { TYPE_UNSEEN, TYPE_IGNORED, TYPE_SWITCH, TYPE_NEW_TASK } kind;
	struct field pid; /* the thread that comes in, or is born */
	struct field detail; /* prev_state, or clone_flags */
	struct task_states states;
};

struct past_switch {
	s64 ts;
	s32 prev_tid;
	s32 next_tid : 31;
	bool is_preemption : 1;
};

struct switch_history {
	VEC(struct past_switch) switches;
};

static struct program_thread *add_thread(struct program_threads *threads, s32 tid, s32 local_pid,
					 s32 local_tid)
{
	struct program_thread *thread =
		map_get_or_new(&threads->by_tid, (u32)tid, 0, sizeof(*thread));

	*thread = (struct program_thread){ tid, local_pid, local_tid, TIME_UNKNOWN };
	return thread;
}

static void remember_switch(struct program_threads *threads, s32 cpu, struct past_switch latest)
{
	struct switch_history *history = vec_at(&threads->cpus, (size_t)cpu);

	if (history->switches.count == SWITCHES_KEPT_MAX) {
		history->switches.count /= 2;
		memcpy(history->switches.items, history->switches.items + history->switches.count,
		       history->switches.count * sizeof(latest));
	}
	vec_push(&history->switches, latest);
}

static void take_switch(struct program_threads *threads, const struct followed_type *type,
			const struct event *raw)
{
	s32 next_tid = (s32)field_int(&raw->record, type->pid);
	struct program_thread *previous = map_get(&threads->by_tid, (u32)raw->tid, 0);
	struct program_thread *next = map_get(&threads->by_tid, (u32)next_tid, 0);
	enum prev_state state =
		task_state_reason(&type->states, (u64)field_int(&raw->record, type->detail));

	if (previous || !threads->has_kernel_ids)
		remember_switch(threads, raw->cpu,
				(struct past_switch){ raw->ts, raw->tid, next_tid,
						      state == PREV_RUNNABLE });
	if (next)
		next->blocked_ns = TIME_UNKNOWN;
	if (!previous)
		return;
	previous->blocked_ns = state == PREV_RUNNABLE ? TIME_UNKNOWN : raw->ts;
	if (unlikely(state == PREV_DEAD))
		free(map_remove(&threads->by_tid, (u32)raw->tid, 0));
}

static void take_new_task(struct program_threads *threads, const struct followed_type *type,
			  const struct event *raw)
{
	const struct program_thread *parent = map_get(&threads->by_tid, (u32)raw->tid, 0);
	bool is_thread = field_int(&raw->record, type->detail) & CLONE_THREAD;
	s32 tid = (s32)field_int(&raw->record, type->pid);

	if (parent && threads->has_kernel_ids)
		add_thread(threads, tid, is_thread ? parent->local_pid : tid, tid);
	else if (raw->ts > threads->start_ns) /* the id is somebody else's now */
		free(map_remove(&threads->by_tid, (u32)tid, 0));
}

static out_of_line struct followed_type classify(const struct trace *trace,
						 const struct record_type *type)
{
	struct text name = trace_text(trace, type->name);

	if (text_is(name, "sched_switch"))
		return (struct followed_type){ TYPE_SWITCH, field_find(type, "next_pid"),
					       field_find(type, "prev_state"),
					       task_states_of(type->format) };
	if (text_is(name, "task_newtask"))
		return (struct followed_type){ TYPE_NEW_TASK, field_find(type, "pid"),
					       field_find(type, "clone_flags") };
	return (struct followed_type){ TYPE_IGNORED };
}

static int put(struct sink *sink, const struct event *event)
{
	struct program_threads *threads = container_of(sink, struct program_threads, sink);
	struct followed_type *type;

	if (event->kind != EVENT_RECORD)
		return sink_put(threads->next, event);
	type = vec_at(&threads->types, event->record.type->index);
	if (unlikely(type->kind == TYPE_UNSEEN))
		*type = classify(threads->session->trace, event->record.type);
	if (type->kind == TYPE_SWITCH)
		take_switch(threads, type, event);
	else if (type->kind == TYPE_NEW_TASK)
		take_new_task(threads, type, event);
	return sink_put(threads->next, event);
}

struct sink *program_threads_init(struct program_threads *threads, struct session *session,
				  struct sink *next)
{
	threads->sink.put = put;
	threads->next = next;
	threads->session = session;
	threads->has_kernel_ids = !session->has_ftrace || proc_has_kernel_pids();
	return session->has_ftrace ? &threads->sink : next;
}

void program_threads_follow(struct program_threads *threads)
{
	const struct session *session = threads->session;
	pid_list tids = { 0 };

	if (!session->has_ftrace || !threads->has_kernel_ids)
		return;
	proc_list_threads(session->pid, &tids);
	threads->start_ns = monotonic_ns();
	vec_for_each(tid, &tids)
		add_thread(threads, *tid, session->pid, *tid)->blocked_ns =
			session->attached ? BLOCKED_BEFORE_START : TIME_UNKNOWN;
	vec_release(&tids);
}

/* The last one on a stack's CPU before it, and the next; either may be NULL. */
static const struct past_switch *switch_before(const struct program_threads *threads,
					       const struct stack_origin *origin,
					       const struct past_switch **after)
{
	const struct switch_history *history;
	size_t low = 0, high;

	*after = NULL;
	if (origin->cpu < 0 || (size_t)origin->cpu >= threads->cpus.count)
		return NULL;
	history = &threads->cpus.items[origin->cpu];
	for (high = history->switches.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (history->switches.items[middle].ts <= origin->ts)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < history->switches.count)
		*after = &history->switches.items[low];
	return low ? &history->switches.items[low - 1] : NULL;
}

/* perf's own records of switches tell too, but cost a storm a tenth of its time even when off. */
bool program_threads_was_preempted(const struct program_threads *threads,
				   const struct stack_origin *origin, s32 tid)
{
	const struct past_switch *after, *before = switch_before(threads, origin, &after);

	return before && before->prev_tid == tid && before->is_preemption;
}

/*
 * The stack of a wait is taken just after its switch is recorded. A sample lies between two, which
 * disagree if records are missing; the last thread on a CPU has only one so far. 0 if unknown.
 */
static s32 thread_on_cpu(const struct program_threads *threads, const struct stack_origin *origin,
			 bool may_guess)
{
	const struct past_switch *after, *before = switch_before(threads, origin, &after);

	if (!before)
		return 0;
	if (origin->occasion == STACK_OF_WAIT)
		return before->prev_tid;
	return (after ? after->prev_tid == before->next_tid : may_guess) ? before->next_tid : 0;
}

s32 program_threads_identify(struct program_threads *threads, const struct stack_origin *origin)
{
	s32 tid, *known;

	if (threads->has_kernel_ids)
		return origin->tid;
	if (threads->by_local_tid.count >= LOCAL_IDS_MAX)
		map_release(&threads->by_local_tid, free);
	known = map_get_or_new(&threads->by_local_tid, (u32)origin->tid, 0, sizeof(*known));
	tid = thread_on_cpu(threads, origin, !*known);
	if (tid > 0 && tid != *known) {
		*known = tid;
		if (proc_is_ours() && proc_is_alive(origin->tid))
			add_thread(threads, tid, origin->pid, origin->tid);
	}
	return *known;
}

void program_threads_release(struct program_threads *threads)
{
	map_release(&threads->by_tid, free);
	map_release(&threads->by_local_tid, free);
	vec_for_each(history, &threads->cpus)
		vec_release(&history->switches);
	vec_release(&threads->cpus);
	vec_release(&threads->types);
}
