/* SPDX-License-Identifier: MIT */
/* Sites and call stacks in words. */
#ifndef TRACE_DESCRIBE_H
#define TRACE_DESCRIBE_H

#include "trace/trace.h"

/* "load (game.c:12)", or "load (libgame.so)" where there is no line; 0 for no site. */
str_id site_describe(struct trace *trace, u32 site);

/* Replaces *frames with the description of each frame, innermost first; none for no stack. */
void stack_describe(struct trace *trace, u32 stack, name_list *frames);

#endif
