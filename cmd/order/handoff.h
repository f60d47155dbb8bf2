/* SPDX-License-Identifier: MIT */
/* Runs a sink on a second thread, so that reading and decoding go on while it works. */
#ifndef ORDER_HANDOFF_H
#define ORDER_HANDOFF_H

#include "trace/trace.h"

/* Whether this process may use a second CPU. */
bool handoff_can_help(void);

/*
 * next gets the same events, and finds the trace in the same state at each, as if it were called
 * directly. That holds for all that trace_will_change() guards; the two sides must not share
 * anything else that either writes, such as a summary that is being gathered or a struct error.
 */
struct sink *handoff_open(struct trace *trace, struct sink *next);

/* Delivers what is left. Returns the failure of next, or 0. */
int handoff_close(struct sink *handoff);

#endif
