// SPDX-License-Identifier: MIT
#include "analyze/explain/windows.h"

#include "analyze/explain/higher_costs.h"
#include "analyze/totals.h"

/* A time in which what a thread does counts towards a frame. */
struct frame_window {
	s64 start_ns, end_ns;
	s64 frame_ns; /* when the frame began */
	struct frame_totals *totals;
};

/* One thread's, in order of start. */
struct window_list {
	VEC(struct frame_window) windows;
	size_t first_open;
	bool is_known;
	s64 charged_ns; /* the thread's time is accounted for up to here */
	s64 lost_until_ns; /* the end of the last gap in its markers */
};

static struct window_list *list_of(struct windows *windows, const struct task *thread)
{
	struct window_list *list =
		map_get_or_new(&windows->by_thread, task_key(thread), 0, sizeof(*list));

	if (!list->is_known)
		*list = (struct window_list){ .is_known = true, S64_MIN, S64_MIN };
	return list;
}

/* Adds to the frames that it overlaps what has not been added yet of a thread's interval. */
static void charge(struct window_list *list, const struct activity *activity, struct cpu_range when)
{
	when.start_ns = max(when.start_ns, list->charged_ns);
	list->charged_ns = max(list->charged_ns, when.end_ns);
	for (size_t i = list->first_open; i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];

		if (window->start_ns >= when.end_ns)
			break;
		if (window->end_ns <= when.start_ns && i == list->first_open)
			list->first_open++;
		breakdown_add(&window->totals->breakdown, activity,
			      range_clip(when, window->start_ns, window->end_ns),
			      window->totals->keeps_waits &&
				      activity->missing_data != MISSING_SCHEDULER);
	}
}

/* The thread's list, unless all that is left on it begins at or after a time. */
static struct window_list *windows_before(const struct windows *windows, const struct task *thread,
					  s64 ns)
{
	struct window_list *list = map_get(&windows->by_thread, task_key(thread), 0);

	if (!list || list->first_open == list->windows.count)
		return NULL;
	return list->windows.items[list->first_open].start_ns < ns ? list : NULL;
}

/* "doFrame 7006" is to be compared with "doFrame 7001". */
static struct activity comparable(struct activity activity, const struct span *span)
{
	activity.is_frame = span && (span->flags & SPAN_MATCHED_FRAME);
	return activity;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct windows *windows = container_of(self, struct windows, observer);
	struct window_list *list =
		windows_before(windows, interval->thread->task, interval->end_ns);
	struct activity activity;

	if (!list)
		return;
	activity = comparable(activity_of(windows->reasons, interval), interval->span);
	charge(list, &activity,
	       (struct cpu_range){ interval->start_ns, interval->end_ns, interval->cpu });
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	struct windows *windows = container_of(self, struct windows, observer);
	struct window_list *list = windows_before(windows, sample->thread->task, sample->ts + 1);
	struct activity activity;

	if (!list || sample->in_interrupt)
		return;
	activity = comparable(activity_of_sample(windows->reasons, sample), sample->span);
	for (size_t i = list->first_open; i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];

		if (window->start_ns > sample->ts)
			break;
		if (window->end_ns > sample->ts)
			breakdown_add_sample(&window->totals->breakdown, &activity, sample->stack,
					     sample->period_ns);
	}
}

/* As in on_span_end(): a simulation tells a block's costs at its very end. */
static void on_cost_sample(struct observer *self, const struct cost_sample *sample)
{
	struct windows *windows = container_of(self, struct windows, observer);
	struct window_list *list =
		sample->span ? windows_before(windows, sample->thread->task, sample->ts + 1) : NULL;

	for (size_t i = list ? list->first_open : 0; list && i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];

		if (window->start_ns > sample->span->start_ns)
			break;
		if (window->end_ns < sample->ts)
			continue;
		frame_totals_add_cost_sample(window->totals, windows->reasons->trace,
					     windows->trouble_columns, sample);
		windows->cost_samples++;
	}
}

/* Without scheduler events nothing ends an interval at a lock, so this splits the one under way. */
static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	struct windows *windows = container_of(self, struct windows, locks);
	const struct thread *thread = wait->waiter;
	struct window_list *list = windows_before(windows, thread->task, wait->end_ns);
	struct activity activity;

	if (!list || !wait->holder)
		return;
	activity = activity_of(windows->reasons, &(struct state_interval){ thread, thread->top });
	activity = comparable(activity, thread->top);
	charge(list, &activity, (struct cpu_range){ thread->accounted_ns, wait->start_ns });
	activity.kind = CAUSE_THREAD;
	activity.missing_data = MISSING_NOTHING;
	activity.waker = wait->holder->thread->task;
	charge(list, &activity, (struct cpu_range){ wait->start_ns, wait->end_ns });
}

/* A frame mark may be among the markers that a thread dropped. */
static void note_loss(struct window_list *list, const struct event *event)
{
	list->lost_until_ns = max(list->lost_until_ns, event->lost.until_ns);
	vec_for_each(window, &list->windows)
		if (window->start_ns <= event->lost.until_ns && window->end_ns > event->ts)
			window->totals->lost_events = true;
}

static void note_counter(struct windows *windows, const struct task *thread,
			 const struct event *event)
{
	u64 process = task_key(trace_process(windows->reasons->trace, thread));
	const struct window_list *list = windows_before(windows, thread, event->ts + 1);
	bool has_value = map_get(&windows->counter_values, event->name, process);
	double *last =
		map_get_or_new(&windows->counter_values, event->name, process, sizeof(*last));
	struct counter_jump change = { event->name, *last };

	*last = change.value =
		event->counter.is_real ? event->counter.real : (double)event->counter.value;
	if (!list || !has_value)
		return;
	for (size_t i = list->first_open; i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];

		if (window->start_ns > event->ts)
			break;
		if (window->end_ns > event->ts)
			counter_changes_add(&window->totals->counters, window->frame_ns, change);
	}
}

static void on_event(struct observer *self, const struct event *event)
{
	struct windows *windows = container_of(self, struct windows, observer);
	const struct task *thread;

	if ((event->kind != EVENT_LOST && event->kind != EVENT_COUNTER) || event->tid == NO_TID)
		return;
	thread = trace_find_task(windows->reasons->trace, event->tid, event->ts);
	if (thread && event->kind == EVENT_LOST)
		note_loss(list_of(windows, thread), event);
	else if (thread)
		note_counter(windows, thread, event);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct windows *windows = container_of(self, struct windows, observer);
	struct window_list *list = map_get(&windows->by_thread, task_key(span->thread->task), 0);

	for (size_t i = list ? list->first_open : 0; list && i < list->windows.count; i++) {
		const struct frame_window *window = &list->windows.items[i];
		struct totals *block;

		if (window->start_ns > span->start_ns)
			break;
		if (window->end_ns < span->end_ns)
			continue;
		block = map_get_or_new(&window->totals->blocks, span->name, 0, sizeof(*block));
		totals_add(block, span, !span->path->recursive);
	}
}

void windows_observe(struct windows *windows, struct model *model, struct kernel_reasons *reasons)
{
	const struct trace *trace = reasons->trace;

	windows->reasons = reasons;
	windows->trouble_columns = trouble_columns(trace);
	windows->observer = (struct observer){ .interval = on_interval,
					       .sample = on_sample,
					       .cost_sample = on_cost_sample,
					       .span_end = on_span_end,
					       .wants_reasons = true };
	if (trace_has(trace, EVENT_LOST) || trace_has(trace, EVENT_COUNTER))
		windows->observer.event = on_event;
	model_observe(model, &windows->observer);
	windows->locks.waited = on_lock_wait;
	if (trace_has(trace, EVENT_LOCK) && !trace_has(trace, EVENT_SWITCH))
		lock_tracker_observe(&windows->locks, model);
}

static void add_window(struct window_list *list, struct frame_window window)
{
	size_t i = list->windows.count;

	if (window.end_ns <= window.start_ns)
		return;
	window.totals->lost_events |= window.start_ns <= list->lost_until_ns;
	vec_push(&list->windows, window);
	for (; i > list->first_open && list->windows.items[i - 1].start_ns > window.start_ns; i--)
		list->windows.items[i] = list->windows.items[i - 1];
	list->windows.items[i] = window;
}

/* Of a queue, only the turn of the longest request ahead is worth following. */
void frame_totals_add_route(struct frame_totals *totals, const struct frame_extent *frame)
{
	const struct activity queued = { CAUSE_THREAD, .reason = REASON_QUEUED,
					 .waker = frame->thread };
	const struct frame_route *route = &frame->route;
	struct cpu_range before = { route->queued_ns, route->served_ns }, after = { 0 };

	breakdown_add(&totals->breakdown, &route->idle,
		      (struct cpu_range){ route->left_ns, route->queued_ns, NO_CPU },
		      totals->keeps_waits);
	if (range_length(route->longest) > 0) {
		before.end_ns = route->longest.start_ns;
		after = (struct cpu_range){ route->longest.end_ns, route->served_ns };
	}
	breakdown_add(&totals->breakdown, &queued, before, false);
	breakdown_add(&totals->breakdown, &queued, route->longest, totals->keeps_waits);
	breakdown_add(&totals->breakdown, &queued, after, false);
}

void windows_add(struct windows *windows, const struct frame_extent *frame,
		 struct frame_totals *totals)
{
	struct window_list *list = list_of(windows, frame->thread);

	totals->thread = totals->thread ?: frame->thread;
	totals->frame_count++;
	totals->duration_ns = add_saturating(totals->duration_ns, extent_duration(frame));
	add_window(list, (struct frame_window){ frame->start_ns, frame->route.left_ns,
						frame->start_ns, totals });
	add_window(list, (struct frame_window){ frame->route.served_ns, frame->end_ns,
						frame->start_ns, totals });
}

void windows_drop_done(struct windows *windows)
{
	windows->cost_samples = 0;
	map_for_each(slot, &windows->by_thread) {
		struct window_list *list = slot->value;
		size_t kept = 0;

		for (size_t i = list->first_open; i < list->windows.count; i++)
			if (!list->windows.items[i].totals->is_done)
				list->windows.items[kept++] = list->windows.items[i];
		list->windows.count = kept;
		list->first_open = 0;
	}
}

static void free_list(void *value)
{
	vec_release(&((struct window_list *)value)->windows);
	free(value);
}

void windows_release(struct windows *windows)
{
	lock_tracker_release(&windows->locks);
	map_release(&windows->by_thread, free_list);
	map_release(&windows->counter_values, free);
}

static void free_stacks(void *stacks)
{
	stack_times_release(stacks);
	free(stacks);
}

void frame_totals_release(struct frame_totals *totals)
{
	breakdown_release(&totals->breakdown);
	map_release(&totals->blocks, totals_free);
	map_release(&totals->cost_stacks, free_stacks);
	counter_changes_release(&totals->counters);
}
