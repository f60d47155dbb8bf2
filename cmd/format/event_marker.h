/* SPDX-License-Identifier: MIT */
/*
 * Events as trace_marker text, so that they read back the same: lib/protocol/marker_encode.h
 * does the encoding. What is too long for a marker is truncated, with a warning.
 */
#ifndef FORMAT_EVENT_MARKER_H
#define FORMAT_EVENT_MARKER_H

#include "trace/trace.h"

/* Appends the event's marker, or returns false if it has none. Whole spans go through span_edges.h. */
bool marker_text(struct buf *out, struct trace *trace, const struct event *event);

/*
 * Appends the marker that gives a begin's site to the later blocks of its name and process,
 * or returns false if they have it already. Start declared empty, and release it with free().
 */
bool marker_text_site(struct buf *out, struct map *declared, struct trace *trace,
		      const struct event *begin);

#endif
