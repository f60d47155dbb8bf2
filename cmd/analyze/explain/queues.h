/* SPDX-License-Identifier: MIT */
/* Divides the time of a request among its own work, a queue, and a wait for something else. */
#ifndef ANALYZE_EXPLAIN_QUEUES_H
#define ANALYZE_EXPLAIN_QUEUES_H

#include "analyze/explain/breakdown.h"

/*
 * Of a frame, on the thread that ended it. The three times are in order, and all are the frame's
 * start unless that thread served other frames meanwhile.
 */
struct frame_route {
	s64 left_ns; /* until then the thread, which also began it, was working on it */
	s64 queued_ns; /* until then it was not ready; from then on others were ahead of it */
	s64 served_ns; /* from then on the thread's time is the frame's */
	struct activity idle; /* the wait that shows that it was not ready */
	struct queue_ahead ahead;
	struct cpu_range longest; /* when it was behind ahead.longest; may be empty */
};

/* A zeroed one is ready to observe. */
struct queues {
	struct observer observer;
	struct kernel_reasons reasons;
	struct map workers; /* by the index of their thread */
	struct map left; /* struct departure, by the serial of an open frame's span */
};

/* By the summary: whether frames can overlap, so that observing has to know it beforehand. */
bool queues_may_form(const struct model *model);

void queues_observe(struct queues *queues, struct model *model);
void queues_release(struct queues *queues);

/* Call it from frame_end(), for every frame that has a thread. */
struct frame_route queues_route(struct queues *queues, const struct frame *frame);

static inline struct frame_name frame_name_of(const struct frame *frame)
{
	bool is_async = frame->span && (frame->span->flags & SPAN_OVERLAPS) && frame->span->id;

	return (struct frame_name){ frame->index, frame->set, is_async,
				    is_async ? frame->span->id : 0 };
}

#endif
