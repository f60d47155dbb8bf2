/* SPDX-License-Identifier: MIT */
/* Chrome JSON's "systemTraceEvents": scheduler and GPU events as one string of ftrace text. */
#ifndef WRITE_CHROME_SYSTEM_EVENTS_H
#define WRITE_CHROME_SYSTEM_EVENTS_H

#include <stdio.h>

#include "model/model.h"

struct system_events;

/* Observes the model, which must run with REPLAY_RAW, and keeps the text in a scratch file. */
int system_events_open(struct model *model, s64 shift_ns, struct system_events **out,
		       struct error *err);

/* Writes a comma, the key and its string; nothing if there were no such events. */
int system_events_write(struct system_events *events, FILE *out, struct error *err);
void system_events_close(struct system_events *events);

#endif
