// SPDX-License-Identifier: MIT
#include "analyze/explain/compare.h"

#include "analyze/explain/blame_wait.h"
#include "analyze/explain/excess.h"
#include "analyze/explain/higher_costs.h"
#include "analyze/explain/locate.h"
#include "analyze/explain/many_waits.h"
#include "analyze/totals.h"

static void compare_block_use(struct kernel_reasons *reasons, const struct frame_totals *slow,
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
		cause_find_higher_costs(cause, reasons, slow, typical);
}

static struct cause cause_of(const struct history *history, const struct task *thread,
			     const struct candidate *candidate)
{
	struct cause cause = blame(history, thread, candidate->entry);

	cause.time_ns = candidate->time_ns;
	cause.typical_ns = candidate->time_ns - candidate->excess_ns;
	cause.is_pacing = candidate->is_pacing;
	cause.block_count = candidate->block_count;
	cause.waker_count = candidate->waker_count;
	if (candidate->block_count > 1 && candidate->inside)
		cause.inside = candidate->inside->name;
	if (cause.kind != CAUSE_CODE && cause.kind != CAUSE_UNKNOWN &&
	    candidate->entry->activity.reason != REASON_SPIN && cause.reason != REASON_QUEUED) {
		cause.waits = candidate->count;
		cause.typical_waits = candidate->typical_count;
	}
	return cause;
}

/* A thread's intervals cover only the time for which it was seen. */
static void account_for_unseen(struct frame_totals *totals)
{
	const struct activity unseen = { CAUSE_UNKNOWN, MISSING_EVENTS };
	s64 unseen_ns = totals->duration_ns;

	vec_for_each(entry, &totals->breakdown.entries)
		unseen_ns -= (*entry)->ns;
	breakdown_add(&totals->breakdown, &unseen, (struct cpu_range){ 0, unseen_ns }, false);
}

void frame_compare(struct slow_frame *frame, const struct history *history,
		   struct frame_totals *slow, const struct frame_totals *typical)
{
	const struct trace *trace = history->reasons->trace;
	struct candidates candidates;

	account_for_unseen(slow);
	frame->lost_events = slow->lost_events;
	candidates_find(&candidates, frame, &slow->breakdown, &typical->breakdown,
			typical->frame_count);
	vec_for_each(candidate, &candidates.list) {
		struct cause cause = cause_of(history, frame->thread, candidate);

		cause_locate(history->reasons, candidate->entry, candidate->usual,
			     typical->frame_count, &cause);
		if (cause.block_count == 1 && cause.reason != REASON_INTERRUPT)
			compare_block_use(history->reasons, slow, typical, &cause);
		frame->lost_events |=
			cause.missing_data == MISSING_EVENTS && trace->summary.losses.count;
		vec_push(&frame->causes, cause);
	}
	frame_fold_many_waits(frame);
	frame_find_jumps(frame, &slow->counters, &typical->counters, typical->frame_count);
	candidates_release(&candidates);
}

static void divide_cause(struct cause *cause, u64 count)
{
	s64 *times_ns[] = { &cause->time_ns, &cause->site_ns, &cause->other_ns,
			    &cause->idle_exit_ns };

	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++)
		*times_ns[i] = (s64)mean_of((u64)*times_ns[i], count);
	cause->typical_waits = cause->waits = mean_of(cause->waits, count);
	cause->typical_calls = cause->calls = mean_of(cause->calls, count);
	cause->job_count = cause->job_count ? max((u32)mean_of(cause->job_count, count), 1U) : 0;
	cause->call_ns = 0;
	cause->rival_count = 0;
	if (cause->then)
		divide_cause(cause->then, count);
	if (cause->besides)
		divide_cause(cause->besides, count);
}

/* It is their sum that is compared, with nothing. */
struct slow_frame typical_frame_describe(const struct history *history,
					 struct frame_totals *typical)
{
	struct slow_frame frame = { .thread = typical->thread,
				    .duration_ns = typical->duration_ns };

	frame_compare(&frame, history, typical, &(struct frame_totals){ 0 });
	vec_for_each(cause, &frame.causes)
		divide_cause(cause, typical->frame_count);
	frame.duration_ns = (s64)mean_of((u64)typical->duration_ns, typical->frame_count);
	return frame;
}
