/* SPDX-License-Identifier: MIT */
/* Gathers trace->summary from a stream. This runs for every event, so it is inline. */
#ifndef ORDER_SUMMARY_H
#define ORDER_SUMMARY_H

#include "trace/trace.h"

/* Adds an EVENT_LOST to the entry of its buffer and CPU. The gap that a trim leaves is no loss. */
void loss_list_add(loss_list *losses, const struct event *lost);

void summary_add_loss(struct trace_summary *summary, const struct event *lost);
void summary_add_vblank(struct trace_summary *summary, u32 crtc);

/* Sets summary.complete, and adds the notes that follow from the summary. */
void summary_finish(struct trace *trace);

/* Counts an event as its reader gave it. */
static inline void summary_add_observed(struct trace *trace, const struct event *event, s64 ts)
{
	struct trace_summary *summary = &trace->summary;

	if (unlikely(event->kind == EVENT_LOST))
		return;
	if (unlikely(ts < summary->first_ns || summary->first_ns == TIME_UNKNOWN))
		summary->first_ns = ts;
	summary->last_ns = max(summary->last_ns, ts);
	if (unlikely(event->flags & EVENT_PRECOUNTED))
		return;
	summary->events++;
	if (event->kind == EVENT_RECORD)
		++*vec_at(&summary->by_type, event->record.type->name);
	else
		summary->observed_by_kind[event->kind]++;
	if (event->cpu >= 0)
		++*vec_at(&summary->by_cpu, (size_t)event->cpu);
	++*vec_at(&summary->by_buffer, event->buffer);
}

static inline void summary_widen(struct trace_summary *summary, s64 ts)
{
	if (unlikely(ts < summary->start_ns || summary->start_ns == TIME_UNKNOWN))
		summary->start_ns = ts;
	summary->end_ns = max(summary->end_ns, ts);
}

/* Counts an event as the model will get it. */
static inline void summary_add_decoded(struct trace *trace, const struct event *event)
{
	struct trace_summary *summary = &trace->summary;

	summary->by_kind[event->kind]++;
	/* Which of these two comes next cannot be predicted, so no branch asks. */
	if (likely(event->kind == EVENT_BEGIN || event->kind == EVENT_END)) {
		*vec_at(&summary->spans_by_name, event->name) += event->kind == EVENT_BEGIN;
		summary_widen(summary, event->ts);
		return;
	}
	switch (event->kind) {
	case EVENT_SPAN:
		summary->end_ns = max(summary->end_ns, event->ts + event->span.duration_ns);
		/* fall through */
	case EVENT_ASYNC_BEGIN:
		++*vec_at(&summary->spans_by_name, event->name);
		break;
	case EVENT_FRAME:
		++*vec_at(&summary->marks_by_set, event->name);
		break;
	case EVENT_STACK:
		summary->wait_stacks += event->wait.is_wait && event->stack;
		break;
	case EVENT_VBLANK:
		summary_add_vblank(summary, event->vblank.crtc);
		break;
	case EVENT_LOST:
		trace_will_change(trace); /* the model asks whether there have been losses */
		summary_add_loss(summary, event);
		return;
	case EVENT_TASK:
		trace_apply_task(trace, event);
		return;
	case EVENT_RECORD_COUNT:
		summary->events += event->record_count;
		*vec_at(&summary->by_type, event->name) += event->record_count;
		return;
	case EVENT_PROFILE_SELF:
	case EVENT_PROFILE_CALL:
	case EVENT_PROFILE_LINE:
		return;
	}
	summary_widen(summary, event->ts);
}

#endif
