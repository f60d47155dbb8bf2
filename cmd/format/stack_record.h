/* SPDX-License-Identifier: MIT */
/* Prints ftrace's kernel_stack and user_stack records. */
#ifndef FORMAT_STACK_RECORD_H
#define FORMAT_STACK_RECORD_H

#include "trace/trace.h"

bool event_is_stack_record(const struct trace *trace, const struct event *event);

/* Appends it as the kernel prints it: a title, then a line for each frame, innermost first. */
void stack_record_print(struct buf *out, const struct trace *trace, const struct record *record);

#endif
