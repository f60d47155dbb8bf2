// SPDX-License-Identifier: MIT
/*
 * The second pass of explain: accounts for the chosen frames, and compares the slow with
 * the typical.
 */
#include "analyze/explain/blame_wait.h"
#include "analyze/explain/excess.h"
#include "analyze/explain/locate.h"
#include "analyze/explain/many_waits.h"
#include "analyze/explain/notes.h"
#include "analyze/explain/outliers.h"
#include "analyze/totals.h"
#include "base/alloc.h"

/* A counter is worth naming from this multiple of its usual value on, if it is not tiny. */
#define COST_MIN_RATIO 1.5
#define COST_MIN_EXCESS 100

/* Of one slow frame, or of all the typical frames of a loop together. */
struct frame_totals {
	u64 frame_count;
	bool lost_events;
	struct breakdown breakdown;
	struct map blocks; /* struct totals by name */
};

struct frame_window {
	struct frame_extent frame;
	struct frame_totals *totals;
};

/* One thread's frames, in order of start. */
struct window_list {
	VEC(struct frame_window) windows;
	size_t first_open;
	s64 charged_ns; /* the thread's time is accounted for up to here */
};

struct analysis {
	struct observer observer;
	struct lock_tracker locks;
	const struct trace *trace;
	struct kernel_reasons reasons;
	struct map windows_by_thread;
	struct map totals; /* by is_slow, and then index or loop */
	struct history history;
};

static struct frame_totals *totals_of(struct analysis *analysis, const struct frame_extent *frame,
				      bool is_slow)
{
	return map_get_or_new(&analysis->totals, is_slow, is_slow ? frame->index : frame->loop,
			      sizeof(struct frame_totals));
}

/* Adds to the frames that it overlaps what has not been added yet of a thread's interval. */
static void charge(struct window_list *list, const struct activity *activity, struct cpu_range when)
{
	when.start_ns = max(when.start_ns, list->charged_ns);
	list->charged_ns = max(list->charged_ns, when.end_ns);
	for (size_t i = list->first_open; i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];

		if (window->frame.start_ns >= when.end_ns)
			break;
		if (window->frame.end_ns <= when.start_ns && i == list->first_open)
			list->first_open++;
		breakdown_add(&window->totals->breakdown, activity,
			      range_clip(when, window->frame.start_ns, window->frame.end_ns),
			      window->frame.is_slow && activity->missing_data != MISSING_SCHEDULER);
	}
}

/* The thread's list, unless all that is left on it begins at or after a time. */
static struct window_list *windows_before(const struct analysis *analysis,
					  const struct task *thread, s64 ns)
{
	struct window_list *list = map_get(&analysis->windows_by_thread, task_key(thread), 0);

	if (!list || list->first_open == list->windows.count)
		return NULL;
	return list->windows.items[list->first_open].frame.start_ns < ns ? list : NULL;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct analysis *analysis = container_of(self, struct analysis, observer);
	struct window_list *list =
		windows_before(analysis, interval->thread->task, interval->end_ns);
	struct activity activity;

	if (!list)
		return;
	activity = activity_of(&analysis->reasons, interval);
	charge(list, &activity,
	       (struct cpu_range){ interval->start_ns, interval->end_ns, interval->cpu });
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	struct analysis *analysis = container_of(self, struct analysis, observer);
	struct window_list *list = windows_before(analysis, sample->thread->task, sample->ts + 1);
	struct activity activity;

	if (!list || sample->in_interrupt)
		return;
	activity = activity_of_sample(&analysis->reasons, sample);
	for (size_t i = list->first_open; i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];

		if (window->frame.start_ns > sample->ts)
			break;
		if (window->frame.end_ns > sample->ts)
			breakdown_add_sample(&window->totals->breakdown, &activity, sample->stack,
					     sample->period_ns);
	}
}

/* Without scheduler events nothing ends an interval at a lock, so this splits the one under way. */
static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	struct analysis *analysis = container_of(self, struct analysis, locks);
	const struct thread *thread = wait->waiter;
	struct window_list *list = windows_before(analysis, thread->task, wait->end_ns);
	struct activity activity;

	if (!list || !wait->holder)
		return;
	activity = activity_of(&analysis->reasons, &(struct state_interval){ thread, thread->top });
	charge(list, &activity, (struct cpu_range){ thread->accounted_ns, wait->start_ns });
	activity.kind = CAUSE_THREAD;
	activity.missing_data = MISSING_NOTHING;
	activity.waker = wait->holder->thread->task;
	charge(list, &activity, (struct cpu_range){ wait->start_ns, wait->end_ns });
}

/* A frame mark may be among the markers that a thread dropped. */
static void on_event(struct observer *self, const struct event *event)
{
	struct analysis *analysis = container_of(self, struct analysis, observer);
	const struct task *thread;
	struct window_list *list;

	if (event->kind != EVENT_LOST || event->tid == NO_TID)
		return;
	thread = trace_find_task(analysis->trace, event->tid, event->ts);
	list = thread ? map_get(&analysis->windows_by_thread, task_key(thread), 0) : NULL;
	if (!list)
		return;
	vec_for_each(window, &list->windows)
		if (window->frame.start_ns <= event->lost.until_ns &&
		    window->frame.end_ns > event->ts)
			window->totals->lost_events = true;
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct analysis *analysis = container_of(self, struct analysis, observer);
	struct window_list *list =
		map_get(&analysis->windows_by_thread, task_key(span->thread->task), 0);

	for (size_t i = list ? list->first_open : 0; list && i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];
		struct totals *block;

		if (window->frame.start_ns > span->start_ns)
			break;
		if (window->frame.end_ns < span->end_ns)
			continue;
		block = map_get_or_new(&window->totals->blocks, span->name, 0, sizeof(*block));
		totals_add(block, span, !span->path->recursive);
	}
}

static int earliest_first(const void *a, const void *b)
{
	return compare(((const struct frame_extent *)a)->start_ns,
		       ((const struct frame_extent *)b)->start_ns);
}

static void add_windows(struct analysis *analysis, const frame_extents *chosen)
{
	frame_extents frames = { 0 };

	vec_for_each(frame, chosen)
		vec_push(&frames, *frame);
	vec_sort(&frames, earliest_first);
	vec_for_each(frame, &frames) {
		struct window_list *list = map_get_or_new(
			&analysis->windows_by_thread, task_key(frame->thread), 0, sizeof(*list));
		struct frame_totals *totals = totals_of(analysis, frame, frame->is_slow);

		totals->frame_count++;
		list->charged_ns = S64_MIN;
		vec_push(&list->windows, (struct frame_window){ *frame, totals });
		if (frame->is_slow)
			history_want(&analysis->history, frame->start_ns, frame->end_ns);
	}
	vec_release(&frames);
}

static void compare_costs(const struct trace *trace, struct costs slow, struct costs sum,
			  const struct frame_totals *typical, struct cause *cause)
{
	/*
	 * The columns that count trouble, not work; the first of a row that exists stands for it.
	 */
	static const char *const signs[][4] = {
		{ "LLm", "L2m", "cache-misses" },
		{ "L1m", "D1mr" },
		{ "Bm", "branch-misses" },
		{ "page-faults" },
	};

	costs_derive(trace, &slow);
	costs_derive(trace, &sum);
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		struct cost_excess cost = { -1 };

		for (const char *const *name = signs[i]; *name && cost.column < 0; name++)
			cost.column = cost_column_find(trace, text_of(*name));
		if (cost.column < 0 || !(slow.known & sum.known & BIT(cost.column)))
			continue;
		cost.value = slow.value[cost.column];
		cost.typical = mean_of(sum.value[cost.column], typical->frame_count);
		if ((double)cost.value >= COST_MIN_RATIO * (double)cost.typical + COST_MIN_EXCESS)
			vec_push(&cause->costs, cost);
	}
}

static void compare_block_use(const struct trace *trace, const struct frame_totals *slow,
			      const struct frame_totals *typical, struct cause *cause)
{
	const struct totals *use = map_get(&slow->blocks, cause->block, 0);
	const struct totals *usual = map_get(&typical->blocks, cause->block, 0);

	if (!use || (cause->kind != CAUSE_CODE && cause->missing_data != MISSING_SCHEDULER))
		return;
	cause->calls = totals_calls(use);
	if (!usual)
		return;
	cause->typical_calls = mean_of(totals_calls(usual), typical->frame_count);
	if (use->costs && usual->costs)
		compare_costs(trace, *self_costs_of(use->costs), *self_costs_of(usual->costs),
			      typical, cause);
}

static struct cause cause_of(const struct analysis *analysis, const struct task *thread,
			     const struct candidate *candidate)
{
	struct cause cause = blame(&analysis->history, thread, candidate->entry);

	cause.time_ns = candidate->time_ns;
	cause.typical_ns = candidate->time_ns - candidate->excess_ns;
	cause.is_pacing = candidate->is_pacing;
	cause.block_count = candidate->block_count;
	cause.waker_count = candidate->waker_count;
	if (candidate->block_count > 1 && candidate->inside)
		cause.inside = candidate->inside->name;
	if (cause.kind != CAUSE_CODE && cause.kind != CAUSE_UNKNOWN) {
		cause.waits = candidate->count;
		cause.typical_waits = candidate->typical_count;
	}
	return cause;
}

static void find_causes(struct analysis *analysis, const struct frame_extent *extent,
			struct slow_frame *frame)
{
	const struct frame_totals *slow = totals_of(analysis, extent, true);
	const struct frame_totals *typical = totals_of(analysis, extent, false);
	struct candidates candidates;

	frame->lost_events = slow->lost_events;
	candidates_find(&candidates, frame, &slow->breakdown, &typical->breakdown,
			typical->frame_count);
	vec_for_each(candidate, &candidates.list) {
		struct cause cause = cause_of(analysis, frame->thread, candidate);

		cause_locate(&analysis->reasons, candidate->entry, candidate->usual,
			     typical->frame_count, &cause);
		if (cause.block_count == 1 && cause.reason != REASON_INTERRUPT)
			compare_block_use(analysis->trace, slow, typical, &cause);
		frame->lost_events |= cause.missing_data == MISSING_EVENTS &&
				      analysis->trace->summary.losses.count;
		vec_push(&frame->causes, cause);
	}
	frame_fold_many_waits(frame);
	candidates_release(&candidates);
}

/* A thread's intervals cover only the time for which it was seen. */
static void account_for_unseen(struct frame_totals *totals, s64 duration_ns)
{
	const struct activity unseen = { CAUSE_UNKNOWN, MISSING_EVENTS };

	vec_for_each(entry, &totals->breakdown.entries)
		duration_ns -= (*entry)->ns;
	breakdown_add(&totals->breakdown, &unseen, (struct cpu_range){ 0, duration_ns }, false);
}

static void conclude(struct analysis *analysis, const frame_extents *chosen,
		     struct explanation *out)
{
	vec_for_each(extent, chosen) {
		struct slow_frame frame = { extent->index,     extent->thread,
					    extent->start_ns,  extent->end_ns - extent->start_ns,
					    extent->median_ns, extent->label };

		if (!extent->is_slow)
			continue;
		account_for_unseen(totals_of(analysis, extent, true), frame.duration_ns);
		find_causes(analysis, extent, &frame);
		vec_push(&out->frames, frame);
	}
	if (analysis->history.overflowed)
		vec_push(
			&out->notes,
			"too much happened during these frames to follow every wait to its source; ask for one with --frame");
}

static void free_windows(void *value)
{
	vec_release(&((struct window_list *)value)->windows);
	free(value);
}

static void free_totals(void *value)
{
	struct frame_totals *totals = value;

	breakdown_release(&totals->breakdown);
	map_release(&totals->blocks, totals_free);
	free(totals);
}

static int analyze_frames(struct capture *capture, const struct explain_options *options,
			  const frame_extents *chosen, struct explanation *out, struct error *err)
{
	struct analysis analysis = { .observer = { .interval = on_interval,
						   .sample = on_sample,
						   .span_end = on_span_end,
						   .wants_reasons = true },
				     .locks.waited = on_lock_wait,
				     .reasons.trace = out->trace,
				     .trace = out->trace };
	struct model *model = model_new(capture_trace(capture), &options->model, err);
	int ret;

	add_windows(&analysis, chosen);
	if (trace_has(out->trace, EVENT_LOST))
		analysis.observer.event = on_event;
	model_observe(model, &analysis.observer);
	if (trace_has(out->trace, EVENT_LOCK) && !trace_has(out->trace, EVENT_SWITCH))
		lock_tracker_observe(&analysis.locks, model);
	history_observe(&analysis.history, model, &analysis.reasons);
	ret = model_run(model, capture, 0);
	if (!ret)
		conclude(&analysis, chosen, out);
	history_release(&analysis.history);
	lock_tracker_release(&analysis.locks);
	kernel_reasons_release(&analysis.reasons);
	map_release(&analysis.windows_by_thread, free_windows);
	map_release(&analysis.totals, free_totals);
	model_free(model);
	return ret;
}

int explain(struct capture *capture, const struct explain_options *options, struct explanation *out,
	    struct error *err)
{
	frame_extents chosen = { 0 };
	int ret = capture_scan(capture);

	*out = (struct explanation){ .trace = capture_trace(capture),
				     .noun = options->model.frame_block };
	if (!out->noun)
		out->noun = "frame";
	if (!ret)
		ret = outliers_find(capture, options, out, &chosen, err);
	if (!ret && chosen.count)
		ret = analyze_frames(capture, options, &chosen, out, err);
	if (!ret && out->frame_count)
		explanation_add_notes(out);
	vec_release(&chosen);
	return ret;
}

void explanation_release(struct explanation *explanation)
{
	vec_for_each(frame, &explanation->frames) {
		vec_for_each(cause, &frame->causes)
			cause_release(cause);
		vec_release(&frame->causes);
	}
	vec_release(&explanation->frames);
	vec_release(&explanation->notes);
}
