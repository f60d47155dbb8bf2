// SPDX-License-Identifier: MIT
#include "analyze/explain/activity.h"

#include <fnmatch.h>

/* These finish I/O for others, so a wait that one of them ends was no wait for a lock. */
#define IO_THREADS \
	"@(kworker/|jbd2/|irq/|ksoftirqd/|kswapd|xfsaild/|btrfs-|f2fs_|dmcrypt|mmcqd|md[0-9]*_)*"

static bool is_io_thread(const struct trace *trace, const struct thread *thread)
{
	return !fnmatch(IO_THREADS, trace_string(trace, thread->task->name), FNM_EXTMATCH);
}

static void set_cause(struct activity *activity, enum cause_kind kind, enum reason reason)
{
	activity->kind = (u8)kind;
	activity->reason = (u8)reason;
}

/* place is what the kernel's stack says; a poll does not say what it was waiting on. */
static void classify_woken_by_thread(const struct trace *trace, const struct state_interval *wait,
				     enum reason place, struct activity *activity)
{
	activity->waker = wait->waker->task;
	if (wait->woken_by_packet)
		set_cause(activity, CAUSE_THREAD, REASON_SOCKET);
	else if (place && place != REASON_TIMER && place != REASON_TIMEOUT)
		set_cause(activity, CAUSE_THREAD, place);
	else if (place || wait->prev_state != PREV_UNINTERRUPTIBLE)
		set_cause(activity, CAUSE_THREAD, REASON_UNKNOWN);
	else if (is_io_thread(trace, wait->waker))
		set_cause(activity, CAUSE_IO, REASON_UNKNOWN);
	else
		set_cause(activity, CAUSE_THREAD,
			  wait->stack ? REASON_UNKNOWN : REASON_KERNEL_LOCK);
}

static enum reason reason_of_sleep(enum reason place, enum reason source)
{
	if (place == REASON_TIMER)
		return REASON_TIMER;
	if (source == REASON_TIMER)
		return place ? REASON_TIMEOUT : REASON_TIMER;
	if (source)
		return source == REASON_NETWORK ? REASON_NETWORK : REASON_DEVICE;
	/* No other interrupt ends a wait for a futex. */
	return place == REASON_FUTEX ? REASON_TIMEOUT : REASON_UNKNOWN;
}

static void classify_woken_by_interrupt(const struct state_interval *wait, enum reason place,
					struct activity *activity)
{
	enum reason source = wait->wake_source;

	if (place || source == REASON_TIMER || wait->prev_state != PREV_UNINTERRUPTIBLE)
		set_cause(activity, CAUSE_SLEEP, reason_of_sleep(place, source));
	else if (source == REASON_DISK || !source)
		set_cause(activity, CAUSE_IO, source);
	else
		set_cause(activity, CAUSE_IO, REASON_DEVICE);
	if (activity->reason == REASON_DEVICE)
		activity->interrupt = wait->interrupt;
}

static void classify_blocked(struct kernel_reasons *reasons, const struct state_interval *wait,
			     struct activity *activity)
{
	enum reason place = kernel_reason_of(reasons, wait->stack).waiting ?: wait->reason;
	bool knows_waker =
		wait->woken && !(wait->waker && trace_meta(reasons->trace, META_NO_IRQ_FLAGS));

	if (place == REASON_DISK || place == REASON_PAGE_FAULT || place == REASON_RECLAIM) {
		set_cause(activity, CAUSE_IO, place);
	} else if (place == REASON_STOPPED || place == REASON_KERNEL_LOCK) {
		set_cause(activity, CAUSE_THREAD, place);
		activity->waker = knows_waker && wait->waker ? wait->waker->task : NULL;
	} else if (knows_waker && wait->waker) {
		classify_woken_by_thread(reasons->trace, wait, place, activity);
	} else if (knows_waker || place == REASON_TIMER) {
		classify_woken_by_interrupt(wait, place, activity);
	} else if (wait->prev_state == PREV_UNINTERRUPTIBLE) {
		set_cause(activity, CAUSE_IO, REASON_UNKNOWN);
	} else {
		activity->missing_data = wait->woken ? MISSING_IRQ_FLAGS : MISSING_WAKEUP;
	}
}

static struct activity activity_in(struct trace *trace, const struct span *span)
{
	struct activity activity = { CAUSE_UNKNOWN };

	if (!trace_has(trace, EVENT_SWITCH))
		activity.missing_data = MISSING_SCHEDULER;
	if (!span)
		return activity;
	activity.block = span->name;
	activity.path = span->path;
	activity.call = span->serial;
	if (span->text.len)
		activity.text = buf_text(&span->text);
	return activity;
}

static bool is_marked_wait(const struct span *span)
{
	return span && (span->flags & SPAN_WAIT);
}

static void set_spin(struct activity *activity)
{
	set_cause(activity, CAUSE_THREAD, REASON_SPIN);
	activity->missing_data = MISSING_NOTHING;
	activity->interrupt = 0;
}

/* A spinning thread also yields its CPU, and backs off in short sleeps. */
static bool could_be_spin(const struct activity *activity)
{
	if (activity->kind == CAUSE_SLEEP)
		return activity->reason != REASON_NETWORK && activity->reason != REASON_DEVICE;
	return activity->kind == CAUSE_CODE || activity->missing_data == MISSING_SCHEDULER ||
	       (activity->kind == CAUSE_CPU && activity->reason != REASON_THROTTLED);
}

static struct activity classify(struct kernel_reasons *reasons,
				const struct state_interval *interval)
{
	struct activity activity = activity_in(reasons->trace, interval->span);

	if (activity.missing_data)
		return activity;
	activity.stack = interval->stack;
	activity.syscall = interval->syscall;
	switch (interval->state) {
	case STATE_RUNNING:
		set_cause(&activity, CAUSE_CODE,
			  interval->interrupt ? REASON_INTERRUPT : REASON_UNKNOWN);
		activity.interrupt = interval->interrupt;
		activity.khz = interval->khz;
		if (trace_has(reasons->trace, EVENT_SAMPLE) || interval->interrupt)
			activity.syscall = 0; /* or the samples would count that time again */
		break;
	case STATE_RUNNABLE:
		set_cause(&activity, CAUSE_CPU,
			  interval->reason == REASON_THROTTLED ? REASON_THROTTLED : REASON_UNKNOWN);
		break;
	case STATE_GPU_WAIT:
		activity.kind = CAUSE_GPU;
		activity.ring =
			interval->job && interval->job->ring ? interval->job->ring->index + 1 : 0;
		break;
	case STATE_BLOCKED:
		classify_blocked(reasons, interval, &activity);
		break;
	default:
		activity.missing_data = MISSING_EVENTS;
	}
	return activity;
}

struct activity activity_of(struct kernel_reasons *reasons, const struct state_interval *interval)
{
	struct activity activity = classify(reasons, interval);

	if (is_marked_wait(interval->span) && could_be_spin(&activity))
		set_spin(&activity);
	return activity;
}

struct activity activity_of_sample(struct kernel_reasons *reasons, const struct sample *sample)
{
	struct activity activity = activity_in(reasons->trace, sample->span);

	if (is_marked_wait(sample->span))
		set_spin(&activity);
	else if (!activity.missing_data)
		activity.kind = CAUSE_CODE;
	return activity;
}
