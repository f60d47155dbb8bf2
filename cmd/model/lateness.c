// SPDX-License-Identifier: MIT
/*
 * The wait for a CPU that leads from a wake-up into a frame. Little else may lie between the two:
 * no more than it takes to get to the work.
 */
#include "model/internal.h"

/* That may last this long, or this share of the wait. */
#define LEAD_IN_BUSY_NS (200 * NSEC_PER_USEC)
#define LEAD_IN_BUSY_SHARE 10

static s64 time_since(const struct model *model, const struct tracked_thread *thread,
		      enum thread_state state)
{
	return thread_time(&thread->thread, state, model->now) - thread->lead_in.times.ns[state];
}

static bool may_have_missed_wake(const struct model *model, const struct tracked_thread *thread)
{
	return time_since(model, thread, STATE_BLOCKED) ||
	       time_since(model, thread, STATE_GPU_WAIT) ||
	       time_since(model, thread, STATE_UNKNOWN);
}

void lead_in_restart(struct model *model, struct tracked_thread *thread, bool at_wake)
{
	struct lead_in *lead_in = &thread->lead_in;

	*lead_in = (struct lead_in){ .start_ns = model->now, .at_wake = at_wake };
	for (int state = 0; state < STATE_COUNT; state++)
		lead_in->times.ns[state] = thread_time(&thread->thread, state, model->now);
	thread->thread.lead_ins++;
}

void lead_in_resume(struct model *model, struct tracked_thread *thread)
{
	const struct span *block = thread->thread.top;

	if (may_have_missed_wake(model, thread))
		lead_in_restart(model, thread, false);
	else if (thread->prev_state == PREV_RUNNABLE && block &&
		 block->start_ns > thread->lead_in.start_ns)
		thread->lead_in.in_blocks_ns += model->now - thread->left_cpu_ns;
}

s64 thread_lateness(const struct model *model, const struct thread *thread)
{
	const struct tracked_thread *own = tracked((struct thread *)thread);
	const struct lead_in *lead_in = &own->lead_in;
	s64 waited_ns = max(time_since(model, own, STATE_RUNNABLE) - lead_in->in_blocks_ns, 0);
	s64 busy_ns = time_since(model, own, STATE_RUNNING) + lead_in->in_blocks_ns;

	if (!LIST_EMPTY(&own->frames.open))
		return 0;
	if (may_have_missed_wake(model, own))
		return TIME_UNKNOWN;
	if (lead_in->had_frame || busy_ns > max(LEAD_IN_BUSY_NS, waited_ns / LEAD_IN_BUSY_SHARE))
		return 0;
	return lead_in->at_wake ? waited_ns : TIME_UNKNOWN;
}
