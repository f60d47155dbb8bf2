/* SPDX-License-Identifier: MIT */
/* What the latency tracers (wakeup, irqsoff and their kin) add to ftrace text. */
#ifndef READ_FTRACE_LATENCY_H
#define READ_FTRACE_LATENCY_H

#include "read/ftrace/line.h"
#include "read/reader.h"

struct latency_trace;

/* For one pass. */
struct latency_trace *latency_new(struct source *source);
void latency_free(struct latency_trace *latency);

void latency_read_header(struct latency_trace *latency, struct text comment);

/* Whether the header, or a line so far, shows that a latency tracer wrote the text. */
bool latency_is_evident(const struct latency_trace *latency);

/*
 * Takes each event's line before it becomes a record. The tracer's own wake-up and
 * switch are rewritten as the scheduler's, with a payload that lasts until the next call.
 */
int latency_take_line(struct latency_trace *latency, struct event_line *line);

/* Sends the latency that was measured, as a block. */
int latency_finish(struct latency_trace *latency);

#endif
