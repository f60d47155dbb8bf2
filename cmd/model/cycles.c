// SPDX-License-Identifier: MIT
/* Frames for a program without markers: from when a thread should have woken to its next sleep. */
#include "model/internal.h"

static bool has_cycles(struct model *model, struct tracked_thread *thread)
{
	struct selection threads = { .trace = model->trace,
				     .thread = model->options.frame_wakeups };

	if (model->frames.source != FRAMES_WAKEUPS)
		return false;
	if (thread->frames.match == MATCH_UNTRIED)
		thread->frames.match =
			selection_has_thread(&threads, &thread->thread) ? MATCH_YES : MATCH_NO;
	return thread->frames.match == MATCH_YES;
}

static struct frame *open_cycle(const struct tracked_thread *thread)
{
	struct tracked_frame *open = LIST_FIRST(&thread->frames.open);

	return open ? &open->frame : NULL;
}

static s64 unknown_time(const struct model *model, const struct tracked_thread *thread)
{
	return thread_time(&thread->thread, STATE_UNKNOWN, model->now);
}

/* While events were missing, the thread may have slept and woken any number of times. */
static void drop_if_broken(struct model *model, struct tracked_thread *thread)
{
	if (unknown_time(model, thread) != thread->frames.unknown_ns)
		frame_end(model, open_cycle(thread), false);
}

static struct frame *begin_cycle(struct model *model, struct tracked_thread *thread, s64 start_ns)
{
	thread->frames.unknown_ns = unknown_time(model, thread);
	thread->frames.has_run = false;
	return frame_begin(model, thread, (struct frame){ .start_ns = start_ns }, TEXT_NONE);
}

/* A timer that is not due yet was a timeout, and one that was due before the sleep did not end it. */
static s64 timer_expiry(const struct model *model, const struct tracked_thread *thread)
{
	s64 latest_ns = S64_MIN;

	for (size_t i = 0; i < thread->frames.timer_count; i++)
		if (thread->frames.timers_ns[i] <= model->now)
			latest_ns = max(latest_ns, thread->frames.timers_ns[i]);
	if (thread->thread.state != STATE_BLOCKED || latest_ns < thread->thread.accounted_ns)
		return model->now;
	return latest_ns;
}

void cycles_set_timer(struct model *model, const struct event *event)
{
	struct thread *thread = model_thread(model, event->tid);
	struct thread_frames *frames;

	if (!thread || model->frames.source != FRAMES_WAKEUPS)
		return;
	frames = &tracked(thread)->frames;
	frames->timers_ns[1] = frames->timers_ns[0];
	frames->timers_ns[0] = add_saturating(event->ts, event->timer.due_in_ns);
	frames->timer_count += frames->timer_count < ARRAY_SIZE(frames->timers_ns);
}

void cycles_wake(struct model *model, struct tracked_thread *thread, bool maybe_by_timer)
{
	if (!has_cycles(model, thread))
		return;
	drop_if_broken(model, thread);
	if (!open_cycle(thread) && model->now >= model->blind_until_ns)
		begin_cycle(model, thread,
			    maybe_by_timer ? timer_expiry(model, thread) : model->now);
	thread->frames.timer_count = 0;
}

void cycles_switch_in(struct model *model, struct tracked_thread *thread)
{
	enum thread_state state = thread->thread.state;
	struct frame *cycle;

	if (!has_cycles(model, thread))
		return;
	drop_if_broken(model, thread);
	cycle = open_cycle(thread);
	/* The wake-up came just before the thread left its CPU. */
	if (!cycle && state == STATE_RUNNABLE && thread->prev_state == PREV_SLEEPING)
		cycle = begin_cycle(model, thread, thread->thread.accounted_ns);
	if (cycle && !thread->frames.has_run)
		cycle->latency_ns = model->now - cycle->start_ns;
	/* The capture has no wake-up, so all that is known is that the thread runs. */
	if (!cycle && (state == STATE_BLOCKED || state == STATE_GPU_WAIT))
		begin_cycle(model, thread, model->now);
	thread->frames.has_run = true;
}

/* A page fault or a stop signal delays the work: the thread did not choose to sleep. */
static bool is_sleep(const struct tracked_thread *thread)
{
	if (thread->prev_state == PREV_UNINTERRUPTIBLE)
		return thread->frames.timer_count;
	return thread->prev_state == PREV_SLEEPING || thread->prev_state == PREV_IDLE;
}

void cycles_switch_out(struct model *model, struct tracked_thread *thread)
{
	if (!has_cycles(model, thread))
		return;
	drop_if_broken(model, thread);
	if (is_sleep(thread))
		frame_end(model, open_cycle(thread), true);
}
