/* SPDX-License-Identifier: MIT */
/* Sorts any number of events by time in bounded memory, spilling to a temporary file. */
#ifndef ORDER_SORTER_H
#define ORDER_SORTER_H

#include "base/error.h"
#include "trace/event.h"

struct sorter;

struct sorter *sorter_new(struct error *err);
void sorter_set_error(struct sorter *sorter, struct error *err);
void sorter_free(struct sorter *sorter);
int sorter_add(struct sorter *sorter, const struct event *event);

/* The same, at a time and with a sequence for event_tie() that the caller chooses. */
int sorter_add_at(struct sorter *sorter, const struct event *event, s64 ts, s64 sequence);

/* Ends the adding and goes to the first event. May be repeated. */
int sorter_rewind(struct sorter *sorter);

/* The current event, or NULL after the last. */
const struct event *sorter_peek(const struct sorter *sorter);
int sorter_advance(struct sorter *sorter);

/*
 * Decides between events of equal time, lowest first: direct events (see member.c)
 * and those without a time, then others in their order, then whole spans, parents first.
 */
struct tie {
	s64 rank, sequence;
};

#define TIE_DIRECT S64_MIN

static inline struct tie event_tie(const struct event *event, s64 sequence)
{
	if (event->kind != EVENT_SPAN)
		return (struct tie){ TIE_DIRECT + event_has_time(event), sequence };
	return (struct tie){ -event->span.duration_ns,
			     event->flags & EVENT_WRITTEN_AT_END ? -sequence : sequence };
}

static inline int tie_compare(struct tie a, struct tie b)
{
	return a.rank != b.rank ? compare(a.rank, b.rank) : compare(a.sequence, b.sequence);
}

struct sort_key {
	s64 ts;
	struct tie tie;
};

/* That of the current event; after the last, one whose ts is S64_MAX. */
struct sort_key sorter_key(const struct sorter *sorter);

#endif
