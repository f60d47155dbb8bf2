// SPDX-License-Identifier: MIT
/* The second pass of explain: accounts for the chosen frames, and compares the slow with the typical. */
#include "base/alloc.h"
#include "report/explain/blame.h"
#include "report/explain/outliers.h"

/* A cause is worth naming from this share of the frame's excess on. */
#define CAUSE_MIN_PERCENT 5
#define CAUSES_MAX 8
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
};

struct study {
	struct observer observer;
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

static void on_stretch(struct observer *self, const struct stretch *stretch)
{
	struct study *study = container_of(self, struct study, observer);
	struct watch_list *list = map_get(&study->watches_by_tid, (u32)stretch->thread->tid, 0);
	struct interval when = { stretch->start_ns, stretch->end_ns, stretch->cpu };

	for (size_t i = list ? list->first_open : 0; list && i < list->watches.count; i++) {
		const struct watch *watch = &list->watches.items[i];
		struct activity activity;

		if (watch->frame.start_ns >= when.end_ns)
			break;
		if (watch->frame.end_ns <= when.start_ns && i == list->first_open)
			list->first_open++;
		activity = activity_of(study->trace, stretch);
		tally_add(&watch->account->tally, &activity,
			  interval_clip(when, watch->frame.start_ns, watch->frame.end_ns),
			  watch->frame.is_slow);
	}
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
		vec_push(&list->watches, (struct watch){ *frame, account });
		if (frame->is_slow)
			history_want(&study->history, frame->start_ns, frame->end_ns);
	}
	vec_release(&frames);
}

static u64 per_frame(const struct account *account, u64 sum)
{
	return account->frame_count ?
		       sum / account->frame_count +
			       (sum % account->frame_count * 2 >= account->frame_count) :
		       0;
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
		cost.typical = per_frame(typical, sum.value[cost.column]);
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
	cause->typical_calls = per_frame(typical, usual->calls);
	compare_costs(trace, use->self_costs, usual->self_costs, typical, cause);
}

struct suspect {
	const struct tally_entry *entry;
	s64 excess_ns;
	size_t position;
};

static int largest_first(const void *a, const void *b)
{
	const struct suspect *x = a, *y = b;

	return x->excess_ns != y->excess_ns ? compare(y->excess_ns, x->excess_ns) :
					      compare(x->position, y->position);
}

static void find_causes(struct study *study, const struct frame_extent *extent,
			struct slow_frame *frame)
{
	const struct account *slow = account_of(study, extent, true);
	const struct account *typical = account_of(study, extent, false);
	s64 least_ns = max((frame->duration_ns - frame->median_ns) / (100 / CAUSE_MIN_PERCENT), 1);
	VEC(struct suspect) suspects = { 0 };

	vec_for_each(entry, &slow->tally.entries) {
		const struct tally_entry *usual = tally_find(&typical->tally, &(*entry)->activity);
		s64 typical_ns = usual ? (s64)per_frame(typical, (u64)usual->ns) : 0;
		struct suspect suspect = { *entry, (*entry)->ns - typical_ns, suspects.count };

		vec_push(&suspects, suspect);
	}
	vec_sort(&suspects, largest_first);
	vec_for_each(suspect, &suspects) {
		struct cause cause;

		if (suspect->excess_ns < (frame->causes.count ? least_ns : 1) ||
		    frame->causes.count == CAUSES_MAX)
			break;
		cause = blame(&study->history, frame->tid, suspect->entry);
		cause.typical_ns = cause.time_ns - suspect->excess_ns;
		compare_block_use(study->trace, slow, typical, &cause);
		vec_push(&frame->causes, cause);
	}
	vec_release(&suspects);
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
			       .trace = out->trace };
	struct model *model = model_new(capture_trace(capture), &options->model, err);
	int ret;

	watch_frames(&study, chosen);
	model_observe(model, &study.observer);
	history_observe(&study.history, model);
	ret = model_run(model, capture, 0);
	if (!ret)
		conclude(&study, chosen, out);
	history_release(&study.history);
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
	int ret = capture_survey(capture);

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
