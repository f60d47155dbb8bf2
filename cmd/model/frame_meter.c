// SPDX-License-Identifier: MIT
#include "model/frame_meter.h"

/* What a thread has run up in the blocks that have ended. */
struct spent {
	u64 spans;
	struct costs costs;
};

struct frame_start {
	struct times times;
	struct spent spent;
};

static struct spent *spent_by(struct frame_meter *meter, const struct thread *thread)
{
	return map_get_or_new(&meter->spent, thread->index, 0, sizeof(struct spent));
}

static struct frame_start *start_of(struct frame_meter *meter, const struct frame *frame)
{
	return map_get_or_new(&meter->starts, frame->loop, 0, sizeof(struct frame_start));
}

static void on_frame_begin(struct observer *self, const struct frame *frame)
{
	struct frame_meter *meter = container_of(self, struct frame_meter, observer);
	struct frame_start *start = start_of(meter, frame);

	for (int state = 0; state < STATE_COUNT; state++)
		start->times.ns[state] = thread_time(frame->thread, state, frame->start_ns);
	start->spent = *spent_by(meter, frame->thread);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct spent *spent;

	if (!span->self_costs.known)
		return;
	spent = spent_by(container_of(self, struct frame_meter, observer), span->thread);
	spent->spans++;
	costs_add(&spent->costs, &span->self_costs);
}

void frame_meter_observe(struct frame_meter *meter, struct model *model)
{
	enum frame_source source = model_frame_source(model);

	if (source == FRAMES_NONE || source == FRAMES_BLOCKS || source == FRAMES_VBLANKS)
		return;
	meter->observer.frame_begin = on_frame_begin;
	meter->observer.span_end = on_span_end;
	model_observe(model, &meter->observer);
}

void frame_meter_release(struct frame_meter *meter)
{
	map_release(&meter->spent, free);
	map_release(&meter->starts, free);
}

static struct costs costs_since(const struct spent *now, const struct spent *before)
{
	struct costs costs = now->costs;

	if (now->spans == before->spans)
		costs.known = 0;
	costs_for_each(i, &before->costs)
		costs.value[i] -= before->costs.value[i];
	return costs;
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
		const struct frame_start *start = start_of(meter, frame);

		for (int state = 0; state < STATE_COUNT; state++)
			span->times.ns[state] = thread_time(frame->thread, state, frame->end_ns) -
						start->times.ns[state];
		span->costs = costs_since(spent_by(meter, frame->thread), &start->spent);
	} else {
		span->times.ns[STATE_UNKNOWN] = span->self_ns;
	}
	span->self_times = span->times;
	return span;
}
