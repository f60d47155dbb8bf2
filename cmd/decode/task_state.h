/* SPDX-License-Identifier: MIT */
/* What the prev_state of a sched_switch means. The bits have moved between kernel versions. */
#ifndef DECODE_TASK_STATE_H
#define DECODE_TASK_STATE_H

#include "trace/event.h"

/* The bits that one kernel uses for each meaning. Any other, such as "preempted", is runnable. */
struct task_states {
	u64 sleeping, uninterruptible, stopped, dead, idle, unknown;
};

/* Learns them from the table of letters in the event's print format. */
struct task_states task_states_of(struct text format);

static inline enum prev_state task_state_reason(const struct task_states *states, u64 state)
{
	if (state & states->unknown)
		return PREV_UNKNOWN;
	if (state & states->dead)
		return PREV_DEAD;
	if (state & states->idle)
		return PREV_IDLE;
	if (state & states->stopped)
		return PREV_STOPPED;
	if (state & states->uninterruptible)
		return PREV_UNINTERRUPTIBLE;
	return state & states->sleeping ? PREV_SLEEPING : PREV_RUNNABLE;
}

#endif
