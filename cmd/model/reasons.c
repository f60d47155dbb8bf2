// SPDX-License-Identifier: MIT
/* What is known of an interval beyond its state: stack, system call, clock and CPU quota. */
#include "model/internal.h"

/* It is said of a thread, not by it, so it is no sign of life. */
void thread_describe_wait(struct model *model, const struct event *event)
{
	struct thread *known = model_thread(model, event->tid);
	struct tracked_thread *thread;

	if (!known && (event->flags & EVENT_DECODED))
		return; /* the kernel's come after the switch that they are about */
	thread = known ? tracked(known) : thread_seen(model, event->tid);
	if (model->now < model->blind_until_ns)
		return; /* the end of that wait may be among the lost events */
	thread_mark_recent(model, thread);
	/* Only the kernel speaks of a wait after its end; our own stacks are of the next. */
	if (thread->held.thread && (event->flags & EVENT_DECODED)) {
		thread->held.reason = event->wait.reason;
		thread->held.stack = event->stack;
	} else if (thread->thread.state != STATE_RUNNABLE) {
		thread->wait_reason = event->wait.reason ?: thread->wait_reason;
	}
	thread->wait_stack = event->stack ?: thread->wait_stack;
}

void thread_tell_held(struct model *model, struct tracked_thread *thread)
{
	if (!thread->held.thread)
		return;
	notify(model, interval, &thread->held);
	thread->held.thread = NULL;
}

/* The kernel sums the time over the CPUs, and a wait much shorter than a share was another. */
static bool was_throttled(const struct model *model, const struct state_interval *interval)
{
	const struct event *throttle =
		map_get(&model->throttles, (u32)interval->thread->task->pid, 0);

	return throttle && interval->start_ns - throttle->ts < throttle->throttle.within_ns &&
	       interval->end_ns - interval->start_ns >=
		       throttle->throttle.throttled_ns / (2 * (s64)max(model->cpus.count, 1));
}

/* An event's reason is the more specific. */
static enum reason reason_of_wait(const struct model *model, const struct tracked_thread *thread,
				  const struct state_interval *interval)
{
	if (thread->wait_reason)
		return thread->wait_reason;
	if (interval->state != STATE_RUNNABLE)
		return thread->prev_state == PREV_STOPPED ? REASON_STOPPED : REASON_UNKNOWN;
	if (was_throttled(model, interval))
		return REASON_THROTTLED;
	if (thread->prev_state == PREV_RUNNABLE && thread->woken_ns == TIME_UNKNOWN)
		return REASON_PREEMPTED;
	return REASON_UNKNOWN;
}

void thread_add_reasons(struct model *model, const struct tracked_thread *thread,
			struct state_interval *interval)
{
	if (model->has_syscall_returns)
		interval->syscall = thread->syscall;
	if (is_waiting(thread)) {
		interval->reason = reason_of_wait(model, thread, interval);
		interval->stack = thread->wait_stack;
	} else if (interval->state == STATE_RUNNING && (size_t)interval->cpu < model->cpus.count) {
		interval->khz = model->cpus.items[interval->cpu].khz;
	}
}

void threads_syscall(struct model *model, const struct event *event)
{
	struct thread *thread = model->wants_reasons ? model_thread(model, event->tid) : NULL;

	if (!thread)
		return;
	model->has_syscall_returns |= !event->name;
	if (thread->state == STATE_RUNNING)
		thread_account_time(model, tracked(thread), NULL);
	thread_mark_recent(model, tracked(thread));
	tracked(thread)->syscall = event->name;
}

void threads_frequency(struct model *model, const struct event *event)
{
	struct cpu *cpu = vec_at(&model->cpus, (size_t)event->frequency.cpu);

	if (model->wants_reasons && cpu->known && cpu->running &&
	    cpu->running->thread.state == STATE_RUNNING)
		thread_account_time(model, cpu->running, NULL);
	cpu->khz = event->frequency.khz;
}

void threads_throttle(struct model *model, const struct event *event)
{
	struct event *last = map_get_or_new(&model->throttles, (u32)event->tid, 0, sizeof(*last));

	*last = (struct event){ .ts = event->ts, .throttle = event->throttle };
}
