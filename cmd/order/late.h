/* SPDX-License-Identifier: MIT */
/* The end of a replay: puts what the scan has sorted among the events that come in order. */
#ifndef ORDER_LATE_H
#define ORDER_LATE_H

#include "base/heap.h"
#include "order/sorter.h"

struct late_events {
	struct sorter *sorter;
	bool wants_raw;
	struct sink *out;
	heap_t spans; /* by tie: whole spans that start together, until all of them have come */
	s64 spans_ns;
	s64 next_ns; /* an event before this time, unless a span, may go straight to out */
};

int late_open(struct late_events *late, struct sorter *sorter, bool wants_raw, struct sink *out);

/*
 * Sends the event, after all that is due before it. ts is its place in the stream, also
 * if it has no time.
 */
int late_put(struct late_events *late, const struct event *event, s64 ts, struct tie tie);

/* Sends all that is left. */
int late_finish(struct late_events *late);
void late_close(struct late_events *late);

#endif
