/* SPDX-License-Identifier: MIT */
/* Sorts any number of events by time in bounded memory, spilling to a temporary file. */
#ifndef ORDER_SORTER_H
#define ORDER_SORTER_H

#include "base/error.h"
#include "trace/event.h"

struct sorter;

struct sorter *sorter_new(struct error *err);
void sorter_free(struct sorter *sorter);
int sorter_add(struct sorter *sorter, const struct event *event);

/* Ends the adding and goes to the first event. May be repeated. */
int sorter_rewind(struct sorter *sorter);

/* The current event, or NULL after the last. */
const struct event *sorter_peek(const struct sorter *sorter);
int sorter_advance(struct sorter *sorter);

/*
 * Decides between events of equal time, lowest first: others keep their order
 * and precede whole spans, which go parents first.
 */
struct tie {
	s64 rank, sequence;
};

static inline struct tie event_tie(const struct event *event, s64 sequence)
{
	if (event->kind != EVENT_SPAN)
		return (struct tie){ S64_MIN, sequence };
	return (struct tie){ -event->span.duration_ns,
			     event->flags & EVENT_WRITTEN_AT_END ? -sequence : sequence };
}

#endif
