// SPDX-License-Identifier: MIT
/*
 * The wait for a CPU that leads into a frame. It lies after the thread's last sleep and its last
 * frame, and little running follows it: no more than it takes to get from a wake-up to the work.
 */
#include "model/internal.h"

/* That running may last this long, or this share of the wait. */
#define LEAD_IN_RUNNING_NS (200 * NSEC_PER_USEC)
#define LEAD_IN_RUNNING_SHARE 10

static s64 time_since(const struct model *model, const struct tracked_thread *thread,
		      enum thread_state state)
{
	return thread_time(&thread->thread, state, model->now) - thread->frames.lead_in.ns[state];
}

/* 0 if the thread has done anything else since. */
static s64 lead_in_wait(const struct model *model, const struct tracked_thread *thread)
{
	s64 waited_ns = time_since(model, thread, STATE_RUNNABLE);

	if (time_since(model, thread, STATE_BLOCKED) || time_since(model, thread, STATE_GPU_WAIT) ||
	    time_since(model, thread, STATE_UNKNOWN) ||
	    time_since(model, thread, STATE_RUNNING) >
		    max(LEAD_IN_RUNNING_NS, waited_ns / LEAD_IN_RUNNING_SHARE))
		return 0;
	return max(waited_ns, 0);
}

void lead_in_restart(struct model *model, struct tracked_thread *thread)
{
	for (int state = 0; state < STATE_COUNT; state++)
		thread->frames.lead_in.ns[state] = thread_time(&thread->thread, state, model->now);
}

/* A thread may be preempted again on its way to the frame, and then both waits count. */
void lead_in_wait_begins(struct model *model, struct tracked_thread *thread)
{
	if (!lead_in_wait(model, thread))
		lead_in_restart(model, thread);
}

s64 thread_lateness(const struct model *model, const struct thread *thread)
{
	const struct tracked_thread *own = tracked((struct thread *)thread);

	return LIST_EMPTY(&own->frames.open) ? lead_in_wait(model, own) : 0;
}
