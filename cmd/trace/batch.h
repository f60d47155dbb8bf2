/* SPDX-License-Identifier: MIT */
/*
 * Events in bulk, for the recorder. A flood of markers is a few events over and over, with other
 * times and texts, and to hand each through every stage would cost more than all the rest.
 */
#ifndef TRACE_BATCH_H
#define TRACE_BATCH_H

#include "trace/event.h"
#include "trace/split_text.h"

/* A begin, an end or a message, with no flags, id or costs. */
struct repeated_event {
	u64 memo; /* for the one sink that stores it; whoever changes the event zeroes this */
	struct event event; /* its time and text mean nothing */
};

struct event_occurrence {
	struct repeated_event *of;
	s64 ts;
	const struct split_text *text; /* or NULL */
};

/* In time order. Like an event, it is valid only during the call that it is passed to. */
struct event_batch {
	const struct event_occurrence *items;
	size_t count;
};

/* Takes the first count occurrences off a batch. */
static inline struct event_batch batch_take(struct event_batch *batch, size_t count)
{
	struct event_batch first = { batch->items, count };

	*batch = (struct event_batch){ batch->items + count, batch->count - count };
	return first;
}

/* A sink without put_batch() gets each as an event. */
int sink_put_batch(struct sink *sink, struct event_batch batch);

#endif
