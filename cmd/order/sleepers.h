/* SPDX-License-Identifier: MIT */
/* Follows the threads that the recorder found asleep, so that a cut can say which still are. */
#ifndef ORDER_SLEEPERS_H
#define ORDER_SLEEPERS_H

#include "trace/trace.h"

/* A zeroed one is empty. */
struct sleepers {
	struct map by_tid; /* struct sleeper */
	s64 blind_until_ns; /* the end of the last gap in the kernel's events */
};

/* Takes each event in time order. */
void sleepers_put(struct sleepers *sleepers, const struct event *event);

/* Sends an EVENT_ASLEEP at ts for each that is known to be asleep after the events so far. */
int sleepers_send(const struct sleepers *sleepers, s64 ts, struct sink *sink);
void sleepers_release(struct sleepers *sleepers);

#endif
