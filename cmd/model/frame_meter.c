// SPDX-License-Identifier: MIT
#include "model/frame_meter.h"

static struct since_mark *mark_of(struct observer *self, const struct thread *thread)
{
	return vec_at(&container_of(self, struct frame_meter, observer)->by_thread, thread->index);
}

static void on_frame_begin(struct observer *self, const struct frame *frame)
{
	*mark_of(self, frame->thread) = (struct since_mark){ .start = frame->thread->times };
}

static void on_span_end(struct observer *self, const struct span *span)
{
	if (span->self_costs.known)
		costs_add(&mark_of(self, span->thread)->costs, &span->self_costs);
}

void frame_meter_observe(struct frame_meter *meter, struct model *model)
{
	if (model_frame_source(model) != FRAMES_MARKS)
		return;
	meter->observer.frame_begin = on_frame_begin;
	meter->observer.span_end = on_span_end;
	model_observe(model, &meter->observer);
}

void frame_meter_release(struct frame_meter *meter)
{
	vec_release(&meter->by_thread);
}

const struct span *frame_meter_read(struct frame_meter *meter, const struct frame *frame)
{
	struct span *span = &meter->span;

	if (frame->span)
		return frame->span;
	*span = (struct span){ .start_ns = frame->start_ns,
			       .end_ns = frame->end_ns,
			       .self_ns = frame->end_ns - frame->start_ns };
	if (frame->thread) {
		const struct since_mark *mark = mark_of(&meter->observer, frame->thread);

		for (int state = 0; state < STATE_COUNT; state++)
			span->times.ns[state] =
				frame->thread->times.ns[state] - mark->start.ns[state];
		span->costs = mark->costs;
	} else {
		span->times.ns[STATE_UNKNOWN] = span->self_ns;
	}
	span->self_times = span->times;
	return span;
}
