// SPDX-License-Identifier: MIT
/* Frames: between frame marks, as blocks of one name, or between the vblanks of one display. */
#include "base/alloc.h"
#include "model/internal.h"

#define DEFAULT_FRAME_BLOCK "frame"

static enum frame_source source_from_summary(const struct model *model)
{
	const struct trace *trace = model->trace;

	/* One mark alone makes no frame. */
	if (trace->summary.by_kind[EVENT_FRAME] > 1 || !trace->summary.complete)
		return FRAMES_MARKS;
	if (trace_span_count(trace, model->frame_block))
		return FRAMES_BLOCKS;
	if (trace_has(trace, EVENT_FRAME))
		return FRAMES_MARKS;
	return trace_has(trace, EVENT_VBLANK) ? FRAMES_VBLANKS : FRAMES_NONE;
}

void frames_choose_source(struct model *model, const char *frame_block)
{
	model->frame_block = trace_intern(model->trace,
					  text_of(frame_block ? frame_block : DEFAULT_FRAME_BLOCK));
	model->frame_source = frame_block ? FRAMES_BLOCKS : source_from_summary(model);
}

struct frame *frame_begin(struct model *model, struct tracked_thread *thread,
			  const struct span *span)
{
	struct frame *frame = xmalloc(sizeof(*frame));

	*frame = (struct frame){ .index = model->frame_count++,
				 .loop = thread && !span ? thread->thread.index : 0,
				 .thread = thread ? &thread->thread : NULL,
				 .span = span,
				 .start_ns = model->now,
				 .end_ns = TIME_UNKNOWN };
	if (span && span->text.len)
		buf_put_text(&frame->label, buf_text(&span->text));
	if (thread)
		thread->frame = frame;
	notify(model, frame_begin, frame);
	return frame;
}

void frame_free(struct frame *frame)
{
	if (frame)
		buf_release(&frame->label);
	free(frame);
}

void frame_end(struct model *model, struct frame *frame, bool complete)
{
	struct tracked_thread *thread;

	if (!frame)
		return;
	frame->end_ns = complete ? model->now : TIME_UNKNOWN;
	notify(model, frame_end, frame);
	thread = frame->thread ? tracked((struct thread *)frame->thread) : NULL;
	if (thread && thread->frame == frame)
		thread->frame = NULL;
	frame_free(frame);
}

/* Each thread's marks make frames of their own: a game may have a render loop and an audio loop. */
void frames_mark(struct model *model, struct tracked_thread *thread)
{
	if (model->frame_source != FRAMES_MARKS)
		return;
	thread_account_time(model, thread, NULL);
	frame_end(model, thread->frame, true);
	frame_begin(model, thread, NULL);
}

void frames_abandon(struct model *model, struct tracked_thread *thread)
{
	if (model->frame_source == FRAMES_MARKS)
		frame_end(model, thread->frame, false);
}

void frames_vblank(struct model *model, const struct event *event)
{
	if (model->frame_source != FRAMES_VBLANKS ||
	    event->vblank.crtc != model->trace->summary.busiest_crtc)
		return;
	frame_end(model, model->vblank_frame, true);
	model->vblank_frame = frame_begin(model, NULL, NULL);
}

void frames_label(struct tracked_thread *thread, struct text label)
{
	if (!thread->frame)
		return;
	thread->frame->label.len = 0;
	buf_put_text(&thread->frame->label, label);
}
