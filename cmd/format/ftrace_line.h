/* SPDX-License-Identifier: MIT */
/* Any event as the kernel would print it, in a form that read/ftrace takes back. */
#ifndef FORMAT_FTRACE_LINE_H
#define FORMAT_FTRACE_LINE_H

#include "trace/trace.h"

#define MARKER_EVENT "tracing_mark_write"

/* With the kernel's placeholders for idle and for a name that is unknown. */
const char *event_thread_name(struct trace *trace, const struct event *event);

/* Appends what follows the event's name on its line, and returns that name. */
const char *event_print_fields(struct buf *out, struct trace *trace, const struct event *event);

/* Appends the whole line, safe for a terminal and with no final newline. A stack has several. */
void event_print_line(struct buf *out, struct trace *trace, const struct event *event,
		      const char *name, struct text fields);

/*
 * Appends the line of an EVENT_SWITCH, EVENT_WAKE or EVENT_RECORD at time ts, in the
 * narrower form that Perfetto and chrome://tracing parse: no escapes, and no negative CPU.
 * In text they heed no exit or fork, so threads go by task_distinct_id().
 */
void event_print_viewer_line(struct buf *out, struct trace *trace, const struct event *event,
			     s64 ts);

#endif
