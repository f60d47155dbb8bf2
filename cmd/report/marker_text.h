/* SPDX-License-Identifier: MIT */
/* Events as trace_marker text in the grammar of docs/markers.md, so that they read back the same. */
#ifndef REPORT_MARKER_TEXT_H
#define REPORT_MARKER_TEXT_H

#include "trace/trace.h"

/* Appends the event's marker, or returns false if it has none. span_edges.h splits whole spans. */
bool marker_text(struct buf *out, const struct trace *trace, const struct event *event);

/* Appends the marker that gives the event's site to the later blocks of its name and process. */
void marker_text_site(struct buf *out, const struct trace *trace, const struct event *event);

/* The process that an event's marker names; 0 if unknown. */
s32 marker_process(const struct trace *trace, const struct event *event);

#endif
