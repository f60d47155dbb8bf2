/* SPDX-License-Identifier: MIT */
/* The events that readers observed, for an output in which a span must be a begin and an end. */
#ifndef MODEL_SPAN_EDGES_H
#define MODEL_SPAN_EDGES_H

#include "model/model.h"

/*
 * Passes on all but the EVENT_DECODED events, raw ones included. A whole span
 * comes as two, each at its time: EVENT_BEGIN and EVENT_END if it nests, and else
 * the async kinds. One that began while its thread waited for a CPU stays an
 * EVENT_SPAN, whose ts is its end. A zeroed one is ready for span_edges_observe().
 */
struct span_edges {
	struct observer observer;
	void (*put)(struct span_edges *self, const struct event *event);
	const struct span *newest;
	struct map whole, unsplit; /* the EVENT_SPAN of each open one, by serial */
};

void span_edges_observe(struct span_edges *edges, struct model *model,
			void (*put)(struct span_edges *self, const struct event *event));
void span_edges_release(struct span_edges *edges);

#endif
