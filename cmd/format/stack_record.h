/* SPDX-License-Identifier: MIT */
/* Reads and prints ftrace's kernel_stack and user_stack records. */
#ifndef FORMAT_STACK_RECORD_H
#define FORMAT_STACK_RECORD_H

#include "trace/trace.h"

bool event_is_stack_record(const struct trace *trace, const struct event *event);

/* A record that was made from text has kept its lines. Takes the next " => frame" of those. */
bool stack_record_take_frame(struct text *lines, struct text *frame);

/* Appends it as the kernel prints it: a title, then a line for each frame, innermost first. */
void stack_record_print(struct buf *out, const struct trace *trace, const struct record *record);

#endif
