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
		map_put(&edges->whole, span->serial, 0, event_dup(event));
		put_edge(edges, event, span, true);
	}
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct span_edges *edges = container_of(self, struct span_edges, observer);
	struct event *whole =
		edges->whole.count ? map_remove(&edges->whole, span->serial, 0) : NULL;

	if (whole)
		put_edge(edges, whole, span, false);
	free(whole);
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
}
