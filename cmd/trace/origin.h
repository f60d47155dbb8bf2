/* SPDX-License-Identifier: MIT */
/* Where and when a capture was made, and the tags that its maker gave it. */
#ifndef TRACE_ORIGIN_H
#define TRACE_ORIGIN_H

#include "base/buf.h"
#include "trace/trace.h"

#define META_RECORDED_AT "origin.time" /* UTC, as 2026-03-01T02:00:00Z */
#define META_HOST "origin.host"
#define META_CPU_MODEL "origin.cpu"
#define META_BUILD_ID "origin.build-id" /* of the program, in hexadecimal */

void origin_set_time_to_now(struct trace *trace);

/* Each is KEY=VALUE, and replaces any tag with that key. */
void origin_set_tags(struct trace *trace, const char *const *tags, size_t count);

/* The key of the tag that a meta value holds, or no text. */
struct text origin_tag_key(const struct trace *trace, const struct meta *meta);

/*
 * Whether a reader must leave this meta value alone: the user's tags outlast each pass over an
 * input, and of merged inputs the first gives the origin.
 */
bool origin_is_settled(const struct trace *trace, struct text key);

/* Adds members to an open JSON object, with gap between them. */
void origin_put_json(struct buf *out, const char *gap, const struct trace *trace);

#endif
