/* SPDX-License-Identifier: MIT */
/* Whether a record is the doing of its thread, or of an interrupt that landed on it. */
#ifndef DECODE_INTERRUPT_H
#define DECODE_INTERRUPT_H

#include "trace/event.h"

/*
 * event_decoded(), for an event whose thread would be blamed for it. Readers
 * flag interrupts where they can; even where they cannot, idle causes nothing.
 */
static inline struct event event_caused(const struct event *raw, enum event_kind kind)
{
	struct event event = event_decoded(raw, kind);

	if (raw->tid == 0)
		event.flags |= EVENT_IN_INTERRUPT;
	return event;
}

#endif
