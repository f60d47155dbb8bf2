// SPDX-License-Identifier: MIT
/*
 * Nothing wakes a thread that spins, but it stops as soon as the last job is done. So of the
 * blocks that other threads of its process ended just before, the longest is taken for that job.
 */
#include "analyze/explain/spins.h"

/* "Just before" is within this share of the spin, counted from the last block to end. */
#define SLACK_PERCENT 5

/* An event may not give its thread's process. */
static bool could_work_for(struct trace *trace, const struct task *worker, const struct task *waiter)
{
	return worker != waiter &&
	       (!worker->pid || !waiter->pid || tasks_share_process(trace, worker, waiter));
}

static s64 overlap(const struct ended_block *block, const struct span *spin)
{
	return block->end_ns - max(block->start_ns, spin->start_ns);
}

static const struct ended_block *find_work(const struct spin_tracker *tracker,
					   const struct span *spin)
{
	s64 slack_ns = (spin->end_ns - spin->start_ns) / 100 * SLACK_PERCENT;
	struct trace *trace = model_trace(tracker->observer.model);
	u64 kept = min(tracker->ended_count, (u64)ENDED_BLOCKS_KEPT);
	const struct ended_block *work = NULL;
	s64 earliest_ns = spin->start_ns;

	for (u64 age = 1; age <= kept; age++) {
		const struct ended_block *block =
			&tracker->ring[(tracker->ended_count - age) % ENDED_BLOCKS_KEPT];

		if (block->end_ns < earliest_ns)
			break;
		if (!could_work_for(trace, block->thread, spin->thread->task))
			continue;
		earliest_ns = max(earliest_ns, block->end_ns - slack_ns);
		if (!work || overlap(block, spin) > overlap(work, spin))
			work = block;
	}
	return work;
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	container_of(self, struct spin_tracker, observer)->open_count += !!(span->flags & SPAN_WAIT);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct spin_tracker *tracker = container_of(self, struct spin_tracker, observer);
	const struct ended_block *work;

	if (likely(!tracker->open_count) || (span->flags & SPAN_ON_GPU))
		return;
	if (!(span->flags & SPAN_WAIT)) {
		if (!(span->flags & SPAN_NO_END))
			tracker->ring[tracker->ended_count++ % ENDED_BLOCKS_KEPT] =
				(struct ended_block){ span->end_thread->task, span->start_ns,
						      span->end_ns };
		return;
	}
	tracker->open_count--;
	work = find_work(tracker, span);
	if (work)
		tracker->ended(tracker, span, work);
}

void spin_tracker_observe(struct spin_tracker *tracker, struct model *model)
{
	tracker->observer.span_begin = on_span_begin;
	tracker->observer.span_end = on_span_end;
	model_observe(model, &tracker->observer);
}
