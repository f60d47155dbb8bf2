// SPDX-License-Identifier: MIT
/* Begins and ends frames: as blocks, or between marks, other events or the vblanks of a display. */
#include "base/alloc.h"
#include "model/internal.h"

#define LOOP_OF_FIBERS (1U << 31) /* in no thread's index */

static struct tracked_frame *opened_frame(struct frame *frame)
{
	return container_of(frame, struct tracked_frame, frame);
}

/*
 * A job system may run its loop on one fiber that changes threads, or each turn on another fiber.
 * So all the fibers of a process share a loop for each set.
 */
static u64 loop_of_marks(const struct tracked_thread *thread, str_id set)
{
	return (u64)set << 32 | (thread->fiber ? LOOP_OF_FIBERS | (u32)thread->fiber->process :
						 thread->thread.index);
}

u64 frames_loop_of_blocks(struct trace *trace, const struct thread *thread)
{
	return thread->task->pid ? task_key(trace_process(trace, thread->task)) : 0;
}

/* Any thread of a pool may take a request, but a loop is one thread's: render, or audio. */
static u64 loop_of(struct model *model, const struct frame *frame)
{
	const struct thread *thread = frame->thread;

	if (!thread)
		return 0;
	if (model->frames.source == FRAMES_WAKEUPS)
		return thread->index;
	if (!frame->span)
		return loop_of_marks(tracked((struct thread *)thread), frame->set);
	return frames_loop_of_blocks(model->trace, thread);
}

/* like has the set, the span, the lateness and the start. */
struct frame *frame_begin(struct model *model, struct tracked_thread *thread, struct frame like,
			  struct text label)
{
	u64 *count = map_get_or_new(&model->frames.counts_by_set, like.set, 0, sizeof(*count));
	struct tracked_frame *open = xnew(struct tracked_frame);
	struct frame *frame = &open->frame;

	*frame = like;
	frame->serial = model->frames.count++;
	frame->index = (*count)++;
	frame->thread = thread ? &thread->thread : NULL;
	frame->loop = loop_of(model, frame);
	open->fiber = thread ? thread->thread.fiber : 0;
	frame->latency_ns = frame->end_ns = TIME_UNKNOWN;
	if (label.len)
		buf_put_text(&frame->label, label);
	if (thread)
		LIST_INSERT_HEAD(&thread->frames.open, open, link);
	notify(model, frame_begin, frame);
	return frame;
}

static void frame_free(struct frame *frame)
{
	if (frame->thread)
		LIST_REMOVE(opened_frame(frame), link);
	buf_release(&frame->label);
	free(opened_frame(frame));
}

void frame_end(struct model *model, struct frame *frame, bool complete)
{
	if (!frame)
		return;
	frame->end_ns = complete ? model->now : TIME_UNKNOWN;
	notify(model, frame_end, frame);
	if (frame->thread)
		tracked((struct thread *)frame->thread)->lead_in.had_frame = true;
	frame_free(frame);
}

/* One turn's job may outlast the next one's mark, but then it marks no more. */
static void check_for_two_loops(struct model *model, const struct tracked_thread *thread,
				struct frame *last)
{
	struct fiber *earlier = tracked((struct thread *)last->thread)->fiber;

	if (thread->fiber->cut_loop == last->loop)
		trace_warn(
			model->trace,
			"fibers that run side by side mark frames of one set, so each cuts the other's frames short: give each loop its own set with TRACEMARK_FRAME_NAMED()");
	if (earlier && earlier != thread->fiber && earlier->id == opened_frame(last)->fiber)
		earlier->cut_loop = last->loop;
}

static void next_frame(struct model *model, struct tracked_thread *thread, str_id set,
		       struct text label)
{
	struct map *open = &model->frames.since_mark;
	u64 loop = loop_of_marks(thread, set);
	struct frame *last = map_get(open, loop, 0);

	thread_account_time(model, thread, NULL);
	if (last && thread->fiber)
		check_for_two_loops(model, thread, last);
	frame_end(model, last, true);
	map_put(open, loop, 0,
		frame_begin(model, thread, (struct frame){ .set = set, .start_ns = model->now },
			    label));
}

/* Of matching blocks inside each other, only the outermost counts. */
static bool is_chosen(struct model *model, struct open_span *open)
{
	struct span *span = &open->span;
	bool is_inside;

	if (!model->frames.pattern)
		return !span->path->recursive;
	is_inside = span->parent && opened(span->parent)->in_match;
	open->in_match = is_inside || frames_match_span(model, span);
	return open->in_match && !is_inside;
}

void frames_span_begin(struct model *model, struct open_span *open)
{
	struct span *span = &open->span;
	struct tracked_thread *thread = tracked(span->thread);
	struct text label =
		model->frames.pattern ? span_text(model->trace, span) : buf_text(&span->text);
	struct frame frame = { .span = span, .start_ns = model->now };

	if (model->frames.is_undecided)
		frames_decide(model, FRAMES_BLOCKS);
	if (!is_chosen(model, open))
		return;
	if (model->frames.source == FRAMES_BLOCKS) {
		s64 late_ns = span->flags & SPAN_ON_GPU ? 0 : thread_lateness(model, span->thread);

		frame.late_is_unknown = late_ns == TIME_UNKNOWN;
		frame.late_ns = frame.late_is_unknown ? 0 : late_ns;
		if (model->frames.pattern)
			span->flags |= SPAN_MATCHED_FRAME;
		open->frame = frame_begin(model, thread, frame, label);
	} else if (!(span->flags & (SPAN_NO_BEGIN | SPAN_ON_GPU))) {
		next_frame(model, thread, 0, label);
	}
}

/* An event in an interrupt says nothing of the thread that it landed on. */
void frames_between_events(struct model *model, const struct event *event)
{
	if (model->frames.source == FRAMES_BETWEEN && event->tid > 0 &&
	    !(event->flags & EVENT_IN_INTERRUPT) && frames_match_event(model, event))
		next_frame(model, thread_seen(model, event->tid), 0,
			   event->kind == EVENT_MESSAGE ? event->text : TEXT_NONE);
}

void frames_mark(struct model *model, struct tracked_thread *thread, str_id set)
{
	if (model->frames.is_undecided)
		frames_decide(model, FRAMES_MARKS);
	if (model->frames.source == FRAMES_MARKS &&
	    (!model->options.frame_set || set == model->frames.set))
		next_frame(model, thread, set, TEXT_NONE);
}

/* Frames that are blocks end with those. */
void frames_abandon(struct model *model, struct tracked_thread *thread)
{
	struct tracked_frame *open, *next = LIST_FIRST(&thread->frames.open);

	while (model->frames.source != FRAMES_BLOCKS && (open = next)) {
		next = LIST_NEXT(open, link);
		map_remove(&model->frames.since_mark, open->frame.loop, 0);
		frame_end(model, &open->frame, false);
	}
}

void frames_vblank(struct model *model, const struct event *event)
{
	if (model->frames.source != FRAMES_VBLANKS ||
	    event->vblank.crtc != model->trace->summary.busiest_crtc)
		return;
	frame_end(model, model->frames.since_vblank, true);
	model->frames.since_vblank =
		frame_begin(model, NULL, (struct frame){ .start_ns = model->now }, TEXT_NONE);
}

void frames_label(struct tracked_thread *thread, struct text label)
{
	struct tracked_frame *last = LIST_FIRST(&thread->frames.open);

	if (!last)
		return;
	last->frame.label.len = 0;
	buf_put_text(&last->frame.label, label);
}

void frames_release(struct model *model)
{
	struct frame_state *frames = &model->frames;

	vec_for_each(thread, &model->threads) {
		struct tracked_frame *open, *next = LIST_FIRST(&(*thread)->frames.open);

		while ((open = next)) {
			next = LIST_NEXT(open, link);
			frame_free(&open->frame);
		}
	}
	if (frames->since_vblank)
		frame_free(frames->since_vblank);
	map_release(&frames->since_mark, NULL);
	map_release(&frames->counts_by_set, free);
	vec_release(&frames->names);
	vec_release(&frames->record_types);
}
