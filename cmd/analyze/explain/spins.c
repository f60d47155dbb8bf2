// SPDX-License-Identifier: MIT
/*
 * Nothing wakes a thread that spins, but it stops as soon as the last job is done. So of the
 * blocks that other threads of its process ended about then, the longest is taken for that job.
 */
#include "analyze/explain/spins.h"

/* "About then" is within this share of the spin, counted from the last block to end. */
#define SLACK_PERCENT 5
/* A job may announce that it is done just before its block ends. */
#define AFTER_NS (100 * NSEC_PER_USEC)
/* A thread that was in blocks for less of the spin did not do what it waited for. */
#define BUSY_MIN_PERCENT 25

struct spin_coverage {
	s64 ns; /* of the spin that a thread was in blocks, */
	s64 from_ns; /* from then on */
};

/* An event may not give its thread's process. */
static bool could_work_for(struct trace *trace, const struct task *worker,
			   const struct task *waiter)
{
	return worker != waiter &&
	       (!worker->pid || !waiter->pid || tasks_share_process(trace, worker, waiter));
}

static s64 overlap(const struct ended_block *block, s64 start_ns, s64 end_ns)
{
	return max(min(block->end_ns, end_ns) - max(block->start_ns, start_ns), 0);
}

/* The last to end has age 0. NULL if it is not kept, or had ended before the spin. */
static const struct ended_block *block_at(const struct spin_tracker *tracker, u64 age,
					  const struct ended_block *spin)
{
	const struct ended_block *block;

	if (age >= min(tracker->ended_count, (u64)ENDED_BLOCKS_KEPT))
		return NULL;
	block = &tracker->ring[(tracker->ended_count - 1 - age) % ENDED_BLOCKS_KEPT];
	return block->end_ns < spin->start_ns ? NULL : block;
}

/* Fills the map by task_key(), and returns for how much of the spin the blocks are known. */
static s64 find_coverage(const struct spin_tracker *tracker, const struct ended_block *spin,
			 struct map *by_thread)
{
	const struct ended_block *block, *oldest = block_at(tracker, ENDED_BLOCKS_KEPT - 1, spin);

	for (u64 age = 0; (block = block_at(tracker, age, spin)); age++) {
		struct spin_coverage *covered =
			map_get_or_new(by_thread, task_key(block->thread), 0, sizeof(*covered));

		if (!covered->ns)
			covered->from_ns = spin->end_ns;
		covered->ns += overlap(block, spin->start_ns, covered->from_ns);
		covered->from_ns = min(covered->from_ns, block->start_ns);
	}
	return spin->end_ns - (oldest ? oldest->end_ns : spin->start_ns);
}

const struct ended_block *spin_find_work(const struct spin_tracker *tracker,
					 const struct ended_block *spin)
{
	s64 slack_ns = (spin->end_ns - spin->start_ns) / 100 * SLACK_PERCENT;
	struct trace *trace = model_trace(tracker->observer.model);
	const struct ended_block *block, *work = NULL;
	struct map by_thread = { 0 };
	s64 least_ns = find_coverage(tracker, spin, &by_thread) / 100 * BUSY_MIN_PERCENT;
	s64 earliest_ns = spin->start_ns, longest_ns = 0;

	for (u64 age = 0; (block = block_at(tracker, age, spin)); age++) {
		const struct spin_coverage *covered =
			map_get(&by_thread, task_key(block->thread), 0);
		s64 ns = overlap(block, spin->start_ns, spin->end_ns);

		if (block->end_ns < earliest_ns)
			break;
		if (!ns || covered->ns < least_ns ||
		    !could_work_for(trace, block->thread, spin->thread))
			continue;
		earliest_ns = max(earliest_ns, min(block->end_ns, spin->end_ns) - slack_ns);
		if (ns > longest_ns) {
			work = block;
			longest_ns = ns;
		}
	}
	map_release(&by_thread, free);
	return work;
}

void spin_tracker_flush(struct spin_tracker *tracker, s64 ns)
{
	size_t count = 0;

	for (; count < tracker->spins.count && tracker->spins.items[count].end_ns <= ns; count++)
		tracker->ended(tracker, &tracker->spins.items[count]);
	vec_drop_first(&tracker->spins, count);
}

/* For a CPU, since the thread last slept, or began or ended a block. */
static s64 *wait_of(struct spin_tracker *tracker, const struct thread *thread)
{
	return map_get_or_new(&tracker->cpu_waits, thread->index, 0, sizeof(s64));
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct spin_tracker *tracker = container_of(self, struct spin_tracker, observer);
	s64 *ns;

	if (likely(!tracker->has_waits) || interval->state == STATE_RUNNING)
		return;
	ns = wait_of(tracker, interval->thread);
	*ns = interval->state == STATE_RUNNABLE ? *ns + interval->end_ns - interval->start_ns : 0;
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	struct spin_tracker *tracker = container_of(self, struct spin_tracker, observer);
	s64 *ns;

	tracker->has_waits |= span->flags & SPAN_WAIT;
	if (likely(!tracker->has_waits) || (span->flags & SPAN_ON_GPU))
		return;
	ns = wait_of(tracker, span->thread);
	if (*ns)
		*(s64 *)map_get_or_new(&tracker->waits_before, span->serial, 0, sizeof(s64)) = *ns;
	*ns = 0;
}

/* A job also takes the time for which its worker first waited for a CPU. */
static s64 take_wait_before(struct spin_tracker *tracker, const struct span *span)
{
	s64 *kept = map_remove(&tracker->waits_before, span->serial, 0);
	s64 ns = kept ? *kept : 0;

	free(kept);
	*wait_of(tracker, span->end_thread) = 0;
	return ns;
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct spin_tracker *tracker = container_of(self, struct spin_tracker, observer);
	struct ended_block block;
	s64 waited_ns;

	if (likely(!tracker->has_waits) || (span->flags & SPAN_ON_GPU))
		return;
	spin_tracker_flush(tracker, span->end_ns - AFTER_NS);
	waited_ns = take_wait_before(tracker, span);
	block = (struct ended_block){ span->end_thread->task, span->start_ns, span->end_ns };
	if (span->flags & SPAN_WAIT) {
		vec_push(&tracker->spins, block);
	} else if (!(span->flags & SPAN_NO_END)) {
		block.start_ns -= waited_ns;
		tracker->ring[tracker->ended_count++ % ENDED_BLOCKS_KEPT] = block;
	}
}

void spin_tracker_observe(struct spin_tracker *tracker, struct model *model)
{
	tracker->observer.span_begin = on_span_begin;
	tracker->observer.interval = on_interval;
	tracker->observer.span_end = on_span_end;
	model_observe(model, &tracker->observer);
}

void spin_tracker_release(struct spin_tracker *tracker)
{
	vec_release(&tracker->spins);
	map_release(&tracker->cpu_waits, free);
	map_release(&tracker->waits_before, free);
}
