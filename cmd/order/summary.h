/* SPDX-License-Identifier: MIT */
/* Gathers trace->facts from a stream. This runs for every event, so it is inline. */
#ifndef ORDER_SUMMARY_H
#define ORDER_SUMMARY_H

#include "trace/trace.h"

void facts_add_loss(struct facts *facts, const struct event *lost);
void facts_add_vblank(struct facts *facts, u32 crtc);

/* Sets facts.complete, and adds the notes that follow from the facts. */
void facts_finish(struct trace *trace);

/* Counts an event as its reader gave it. */
static inline void facts_add_observed(struct trace *trace, const struct event *event, s64 ts)
{
	struct facts *facts = &trace->facts;

	if (unlikely(event->kind == EVENT_LOST))
		return;
	if (unlikely(ts < facts->first_ns || facts->first_ns == TIME_UNKNOWN))
		facts->first_ns = ts;
	facts->last_ns = max(facts->last_ns, ts);
	if (unlikely(event->flags & EVENT_TALLIED))
		return;
	facts->events++;
	if (event->kind == EVENT_RECORD)
		++*vec_at(&facts->by_type, event->record.type->name);
	else
		facts->observed_by_kind[event->kind]++;
	if (event->cpu >= 0)
		++*vec_at(&facts->by_cpu, (size_t)event->cpu);
	++*vec_at(&facts->by_buffer, event->buffer);
}

/* Counts an event as the model will get it. */
static inline void facts_add_decoded(struct trace *trace, const struct event *event)
{
	struct facts *facts = &trace->facts;

	facts->by_kind[event->kind]++;
	switch (event->kind) {
	case EVENT_SPAN:
		facts->end_ns = max(facts->end_ns, event->ts + event->span.duration_ns);
		/* fall through */
	case EVENT_BEGIN:
	case EVENT_ASYNC_BEGIN:
		++*vec_at(&facts->spans_by_name, event->name);
		break;
	case EVENT_VBLANK:
		facts_add_vblank(facts, event->vblank.crtc);
		break;
	case EVENT_LOST:
		facts_add_loss(facts, event);
		return;
	case EVENT_TASK:
		trace_apply_task(trace, event);
		return;
	case EVENT_TALLY:
		facts->events += event->tally;
		*vec_at(&facts->by_type, event->name) += event->tally;
		return;
	case EVENT_PROFILE_SELF:
	case EVENT_PROFILE_CALL:
		return;
	}
	if (unlikely(event->ts < facts->start_ns || facts->start_ns == TIME_UNKNOWN))
		facts->start_ns = event->ts;
	facts->end_ns = max(facts->end_ns, event->ts);
}

#endif
