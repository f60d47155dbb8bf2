/* SPDX-License-Identifier: MIT */
/* Which begin an end belongs to: the rules that the model and the trim share. */
#ifndef TRACE_PAIRING_H
#define TRACE_PAIRING_H

#include "trace/trace.h"

/* Whether an EVENT_END can close a block that began with this name and id. */
static inline bool end_matches(const struct event *end, str_id name, u64 id)
{
	if (end->span.id && id && end->span.id != id)
		return false;
	return !end->name || end->name == name;
}

/* With span.id, the key that an EVENT_ASYNC_BEGIN and its end have in common. */
static inline u64 async_key(const struct event *event)
{
	return (u64)(u32)event->span.scope << 32 |
	       (event->span.track ? event->span.track : event->name);
}

/* The track or the name in such a key. */
static inline str_id async_key_name(u64 key)
{
	return (str_id)key;
}

/* Whether the scope of an async end or a fiber is still the process or thread that it was then. */
static inline bool async_scope_lasts(const struct trace *trace, const struct event *end,
				     s64 begin_ns)
{
	return likely(!trace->tasks.earlier.count) ||
	       trace_find_task(trace, end->span.scope, begin_ns) ==
		       trace_find_task(trace, end->span.scope, end->ts);
}

#endif
