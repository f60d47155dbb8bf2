// SPDX-License-Identifier: MIT
/* What made a flight recorder save a capture, to and from the text of its metadata. */
#include "trace/trace.h"

/* TIME_UNKNOWN if there is none. */
static s64 meta_number(const struct trace *trace, const char *key)
{
	struct text text = text_of(trace_meta(trace, key));
	s64 number;

	return text_take_s64(&text, &number) && time_within_limit(number) ? number : TIME_UNKNOWN;
}

static void set_meta_number(struct trace *trace, const char *key, bool known, s64 number)
{
	if (known)
		trace_set_meta_number(trace, key, number);
	else
		trace_set_meta(trace, key, TEXT_NONE);
}

struct trace_trigger trace_trigger(const struct trace *trace)
{
	s64 tid = meta_number(trace, META_TRIGGER_TID);

	return (struct trace_trigger){ trace_meta(trace, META_TRIGGER),
				       meta_number(trace, META_TRIGGER_NS),
				       tid > 0 && tid == (s32)tid ? (s32)tid : NO_TID,
				       text_of(trace_meta(trace, META_TRIGGER_BLOCK)) };
}

void trace_set_trigger(struct trace *trace, struct trace_trigger trigger)
{
	trace_set_meta(trace, META_TRIGGER, text_of(trigger.reason));
	set_meta_number(trace, META_TRIGGER_NS, trigger.ns != TIME_UNKNOWN, trigger.ns);
	set_meta_number(trace, META_TRIGGER_TID, trigger.tid != NO_TID, trigger.tid);
	trace_set_meta(trace, META_TRIGGER_BLOCK, trigger.block);
}
