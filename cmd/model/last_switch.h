/* SPDX-License-Identifier: MIT */
/* Two ftrace instances that both record the scheduler see each switch twice. */
#ifndef MODEL_LAST_SWITCH_H
#define MODEL_LAST_SWITCH_H

#include "trace/event.h"

/* The latest EVENT_SWITCH of one CPU. */
struct last_switch {
	s32 prev_tid, next_tid;
	u16 buffer;
};

static inline struct last_switch last_switch_of(const struct event *event)
{
	return (struct last_switch){ event->tid, event->sched_switch.next_tid, event->buffer };
}

/* Whether event is that same switch, from another instance. */
static inline bool last_switch_repeats(const struct last_switch *last, const struct event *event)
{
	return event->buffer != last->buffer && event->tid == last->prev_tid &&
	       event->sched_switch.next_tid == last->next_tid;
}

#endif
