// SPDX-License-Identifier: MIT
/* The second pass of explain: accounts for the chosen frames, and compares the slow with the typical. */
#include "analyze/explain/blame_wait.h"
#include "analyze/explain/excess.h"
#include "analyze/explain/outliers.h"
#include "base/alloc.h"

/* A counter is worth naming from this multiple of its usual value on, if it is not tiny. */
#define COST_MIN_RATIO 1.5
#define COST_MIN_EXCESS 100

struct block_use {
	u64 calls;
	struct costs self_costs;
};

/* Of one slow frame, or of all the typical frames of a loop together. */
struct account {
	u64 frame_count;
	bool lost_events;
	struct tally tally;
	struct map blocks; /* block_use by name */
};

struct watch {
	struct frame_extent frame;
	struct account *account;
};

/* One thread's frames, in order of start. */
struct watch_list {
	VEC(struct watch) watches;
	size_t first_open;
	s64 charged_ns; /* the thread's time is accounted for up to here */
};

struct study {
	struct observer observer;
	struct lock_tracker locks;
	const struct trace *trace;
	struct map watches_by_tid;
	struct map accounts; /* by is_slow, and then index or loop */
	struct history history;
};

static struct account *account_of(struct study *study, const struct frame_extent *frame,
				  bool is_slow)
{
	return map_get_or_new(&study->accounts, is_slow, is_slow ? frame->index : frame->loop,
			      sizeof(struct account));
}

/* Adds to the frames that it overlaps what has not been added yet of a thread's interval. */
static void charge(struct watch_list *list, const struct activity *activity, struct interval when)
{
	when.start_ns = max(when.start_ns, list->charged_ns);
	list->charged_ns = max(list->charged_ns, when.end_ns);
	for (size_t i = list->first_open; i < list->watches.count; i++) {
		const struct watch *watch = &list->watches.items[i];

		if (watch->frame.start_ns >= when.end_ns)
			break;
		if (watch->frame.end_ns <= when.start_ns && i == list->first_open)
			list->first_open++;
		tally_add(&watch->account->tally, activity,
			  interval_clip(when, watch->frame.start_ns, watch->frame.end_ns),
			  watch->frame.is_slow && activity->blind_spot != BLIND_NO_SCHEDULER);
	}
}

/* The thread's list, unless all that is left on it begins at or after a time. */
static struct watch_list *watches_before(const struct study *study, s32 tid, s64 ns)
{
	struct watch_list *list = map_get(&study->watches_by_tid, (u32)tid, 0);

	if (!list || list->first_open == list->watches.count)
		return NULL;
	return list->watches.items[list->first_open].frame.start_ns < ns ? list : NULL;
}

static void on_stretch(struct observer *self, const struct stretch *stretch)
{
	struct study *study = container_of(self, struct study, observer);
	struct watch_list *list = watches_before(study, stretch->thread->tid, stretch->end_ns);
	struct activity activity;

	if (!list)
		return;
	activity = activity_of(study->trace, stretch);
	charge(list, &activity,
	       (struct interval){ stretch->start_ns, stretch->end_ns, stretch->cpu });
}

/* Without scheduler events nothing ends a stretch at a lock, so this splits the one under way. */
static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	struct study *study = container_of(self, struct study, locks);
	const struct thread *thread = wait->waiter;
	struct watch_list *list = watches_before(study, thread->tid, wait->end_ns);
	struct activity activity;

	if (!list || !wait->holder)
		return;
	activity = activity_of(study->trace, &(struct stretch){ thread, thread->top });
	charge(list, &activity, (struct interval){ thread->settled_ns, wait->start_ns });
	activity.kind = CAUSE_THREAD;
	activity.blind_spot = BLIND_NONE;
	activity.waker = wait->holder->thread->tid;
	charge(list, &activity, (struct interval){ wait->start_ns, wait->end_ns });
}

/* A frame mark may be among the markers that a thread dropped. */
static void on_event(struct observer *self, const struct event *event)
{
	struct study *study = container_of(self, struct study, observer);
	struct watch_list *list;

	if (event->kind != EVENT_LOST || event->tid == NO_TID)
		return;
	list = map_get(&study->watches_by_tid, (u32)event->tid, 0);
	if (!list)
		return;
	vec_for_each(watch, &list->watches)
		if (watch->frame.start_ns <= event->lost.until_ns &&
		    watch->frame.end_ns > event->ts)
			watch->account->lost_events = true;
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct study *study = container_of(self, struct study, observer);
	struct watch_list *list = map_get(&study->watches_by_tid, (u32)span->thread->tid, 0);

	for (size_t i = list ? list->first_open : 0; list && i < list->watches.count; i++) {
		const struct watch *watch = &list->watches.items[i];
		struct block_use *use;

		if (watch->frame.start_ns > span->start_ns)
			break;
		if (watch->frame.end_ns < span->end_ns)
			continue;
		use = map_get_or_new(&watch->account->blocks, span->name, 0, sizeof(*use));
		use->calls++;
		costs_add(&use->self_costs, &span->self_costs);
	}
}

static int earliest_first(const void *a, const void *b)
{
	return compare(((const struct frame_extent *)a)->start_ns,
		       ((const struct frame_extent *)b)->start_ns);
}

static void watch_frames(struct study *study, const frame_extents *chosen)
{
	frame_extents frames = { 0 };

	vec_for_each(frame, chosen)
		vec_push(&frames, *frame);
	vec_sort(&frames, earliest_first);
	vec_for_each(frame, &frames) {
		struct watch_list *list =
			map_get_or_new(&study->watches_by_tid, (u32)frame->tid, 0, sizeof(*list));
		struct account *account = account_of(study, frame, frame->is_slow);

		account->frame_count++;
		list->charged_ns = S64_MIN;
		vec_push(&list->watches, (struct watch){ *frame, account });
		if (frame->is_slow)
			history_want(&study->history, frame->start_ns, frame->end_ns);
	}
	vec_release(&frames);
}

static void compare_costs(const struct trace *trace, struct costs slow, struct costs sum,
			  const struct account *typical, struct cause *cause)
{
	/* The columns that count trouble, not work; the first of a row that exists stands for it. */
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

static void compare_block_use(const struct trace *trace, const struct account *slow,
			      const struct account *typical, struct cause *cause)
{
	const struct block_use *use = map_get(&slow->blocks, cause->block, 0);
	const struct block_use *usual = map_get(&typical->blocks, cause->block, 0);

	if (!use || (cause->kind != CAUSE_CODE && cause->blind_spot != BLIND_NO_SCHEDULER))
		return;
	cause->calls = use->calls;
	if (!usual)
		return;
	cause->typical_calls = mean_of(usual->calls, typical->frame_count);
	compare_costs(trace, use->self_costs, usual->self_costs, typical, cause);
}

static struct cause cause_of(const struct study *study, s32 tid, const struct suspect *suspect)
{
	struct cause cause = blame(&study->history, tid, suspect->entry);

	cause.time_ns = suspect->time_ns;
	cause.typical_ns = suspect->time_ns - suspect->excess_ns;
	cause.is_pacing = suspect->is_pacing;
	cause.block_count = suspect->block_count;
	cause.waker_count = suspect->waker_count;
	if (suspect->block_count > 1 && suspect->inside)
		cause.inside = suspect->inside->name;
	if (cause.kind != CAUSE_CODE && cause.kind != CAUSE_UNKNOWN) {
		cause.waits = suspect->count;
		cause.typical_waits = suspect->typical_count;
	}
	return cause;
}

static void find_causes(struct study *study, const struct frame_extent *extent,
			struct slow_frame *frame)
{
	const struct account *slow = account_of(study, extent, true);
	const struct account *typical = account_of(study, extent, false);
	struct suspects suspects;

	frame->lost_events = slow->lost_events;
	suspects_find(&suspects, frame, &slow->tally, &typical->tally, typical->frame_count);
	vec_for_each(suspect, &suspects.list) {
		struct cause cause = cause_of(study, frame->tid, suspect);

		if (cause.block_count == 1)
			compare_block_use(study->trace, slow, typical, &cause);
		frame->lost_events |=
			cause.blind_spot == BLIND_GAP && study->trace->summary.losses.count;
		vec_push(&frame->causes, cause);
	}
	suspects_release(&suspects);
}

/* A thread's stretches cover only the time for which it was seen. */
static void account_for_unseen(struct account *account, s64 duration_ns)
{
	const struct activity unseen = { CAUSE_UNKNOWN, BLIND_GAP, 0, NO_TID };

	vec_for_each(entry, &account->tally.entries)
		duration_ns -= (*entry)->ns;
	tally_add(&account->tally, &unseen, (struct interval){ 0, duration_ns }, false);
}

static void conclude(struct study *study, const frame_extents *chosen, struct explanation *out)
{
	vec_for_each(extent, chosen) {
		struct slow_frame frame = { extent->index,     extent->tid,
					    extent->start_ns,  extent->end_ns - extent->start_ns,
					    extent->median_ns, extent->label };

		if (!extent->is_slow)
			continue;
		account_for_unseen(account_of(study, extent, true), frame.duration_ns);
		find_causes(study, extent, &frame);
		vec_push(&out->frames, frame);
	}
	if (study->history.overflowed)
		vec_push(
			&out->notes,
			"too much happened during these frames to follow every wait to its source; ask for one with --frame");
}

static void free_watches(void *value)
{
	vec_release(&((struct watch_list *)value)->watches);
	free(value);
}

static void free_account(void *value)
{
	struct account *account = value;

	tally_release(&account->tally);
	map_release(&account->blocks, free);
	free(account);
}

static int study_frames(struct capture *capture, const struct explain_options *options,
			const frame_extents *chosen, struct explanation *out, struct error *err)
{
	struct study study = { .observer = { .stretch = on_stretch, .span_end = on_span_end },
			       .locks.waited = on_lock_wait,
			       .trace = out->trace };
	struct model *model = model_new(capture_trace(capture), &options->model, err);
	int ret;

	watch_frames(&study, chosen);
	if (trace_has(out->trace, EVENT_LOST))
		study.observer.event = on_event;
	model_observe(model, &study.observer);
	if (trace_has(out->trace, EVENT_LOCK) && !trace_has(out->trace, EVENT_SWITCH))
		lock_tracker_observe(&study.locks, model);
	history_observe(&study.history, model);
	ret = model_run(model, capture, 0);
	if (!ret)
		conclude(&study, chosen, out);
	history_release(&study.history);
	lock_tracker_release(&study.locks);
	map_release(&study.watches_by_tid, free_watches);
	map_release(&study.accounts, free_account);
	model_free(model);
	return ret;
}

static void note_what_is_lacking(struct explanation *out)
{
	const struct trace *trace = out->trace;

	if (!trace_has(trace, EVENT_SWITCH))
		vec_push(
			&out->notes,
			"the capture has no scheduler events, so it shows which block was slow, but not whether it ran or waited; record with access to ftrace (see \"tracemark doctor\")");
	else if (!trace_has(trace, EVENT_WAKE))
		vec_push(
			&out->notes,
			"the capture has no wake-up events, so blocked time includes waiting for a CPU, and nothing says who ended it; record sched_waking too");
	else if (trace_meta(trace, META_NO_IRQ_FLAGS))
		vec_push(
			&out->notes,
			"this text does not show which events ran in an interrupt, so no thread is blamed for a wake-up; use the trace.dat itself, or \"trace-cmd report -l\"");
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
	if (!ret && out->frame_count)
		note_what_is_lacking(out);
	if (!ret && chosen.count)
		ret = study_frames(capture, options, &chosen, out, err);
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
