// SPDX-License-Identifier: MIT
#include "model/span_edges.h"

static void put_edge(struct span_edges *edges, const struct event *whole, const struct span *span,
		     bool begins)
{
	struct event edge = *whole;

	edge.ts = begins ? span->start_ns : span->end_ns;
	edge.flags &= EVENT_ON_GPU;
	edge.span.id = 0;
	edge.kind = begins ? EVENT_BEGIN : EVENT_END;
	if (span->flags & SPAN_OVERLAPS) {
		edge.kind = begins ? EVENT_ASYNC_BEGIN : EVENT_ASYNC_END;
		edge.span.id = span->serial;
		edge.span.scope = span->thread->task->pid;
	}
	edges->put(edges, &edge);
}

/* Its edges would be taken for signs that the thread was running. */
static bool must_stay_whole(const struct event *whole, const struct span *span)
{
	return whole->flags & EVENT_BACKDATED && !(span->flags & SPAN_OVERLAPS) && !span->fiber &&
	       span->thread->state == STATE_RUNNABLE && span->start_ns >= 0;
}

static void put_whole(struct span_edges *edges, struct event *whole, const struct span *span)
{
	whole->ts = span->end_ns;
	whole->span.duration_ns = span->end_ns - span->start_ns;
	edges->put(edges, whole);
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	container_of(self, struct span_edges, observer)->newest = span;
}

/* The model begins a span before it shows the event. */
static void on_event(struct observer *self, const struct event *event)
{
	struct span_edges *edges = container_of(self, struct span_edges, observer);
	const struct span *span = edges->newest;

	edges->newest = NULL;
	if (event->flags & EVENT_DECODED)
		return;
	if (event->kind != EVENT_SPAN) {
		edges->put(edges, event);
	} else if (span) {
		bool stays_whole = must_stay_whole(event, span);

		map_put(stays_whole ? &edges->unsplit : &edges->whole, span->serial, 0,
			event_dup(event));
		if (!stays_whole)
			put_edge(edges, event, span, true);
	}
}

static struct event *take_event(struct map *events, const struct span *span)
{
	return events->count ? map_remove(events, span->serial, 0) : NULL;
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct span_edges *edges = container_of(self, struct span_edges, observer);
	struct event *whole = take_event(&edges->whole, span);
	struct event *unsplit = take_event(&edges->unsplit, span);

	if (whole)
		put_edge(edges, whole, span, false);
	if (unsplit)
		put_whole(edges, unsplit, span);
	free(whole);
	free(unsplit);
}

void span_edges_observe(struct span_edges *edges, struct model *model,
			void (*put)(struct span_edges *self, const struct event *event))
{
	edges->observer = (struct observer){ .event = on_event,
					     .span_begin = on_span_begin,
					     .span_end = on_span_end,
					     .wants_raw = true };
	edges->put = put;
	model_observe(model, &edges->observer);
}

void span_edges_release(struct span_edges *edges)
{
	map_release(&edges->whole, free);
	map_release(&edges->unsplit, free);
}
