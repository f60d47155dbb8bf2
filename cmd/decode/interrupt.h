/* SPDX-License-Identifier: MIT */
/* Whether a record is the doing of its thread, or of an interrupt that landed on it. */
#ifndef DECODE_INTERRUPT_H
#define DECODE_INTERRUPT_H

#include "trace/event.h"

/* Readers flag interrupts where they can. Even where they cannot, idle does nothing by itself. */
static inline void flag_idle_as_interrupted(struct event *event)
{
	if (event->tid == 0)
		event->flags |= EVENT_IN_INTERRUPT;
}

static inline bool record_in_hardirq(const struct record *record)
{
	return field_int(record, record->type->kernel->common_flags) &
	       (RECORD_IN_HARDIRQ | RECORD_IN_NMI);
}

#endif
