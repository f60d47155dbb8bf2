/* SPDX-License-Identifier: MIT */
/*
 * What every thread, CPU, ring and lock did during the slow frames, kept to follow a wait
 * to its source.
 */
#ifndef ANALYZE_EXPLAIN_HISTORY_H
#define ANALYZE_EXPLAIN_HISTORY_H

#include "analyze/explain/breakdown.h"
#include "analyze/explain/spins.h"
#include "model/locks.h"

#define HISTORY_BYTES_MAX (20 << 20)

struct past_interval {
	struct cpu_range when;
	struct activity activity; /* with a copy of the text */
};

struct past_sample {
	struct cpu_range when; /* one nanosecond */
	struct activity activity; /* without the text */
	u32 stack;
	s64 period_ns;
};

struct past_slice {
	struct cpu_range when;
	const struct task *thread; /* NULL for idle, and for an interrupt */
	str_id interrupt;
};

/* A wait for a lock, or the part of a spin in which the worker was not yet done. */
struct held_wait {
	struct cpu_range when;
	const struct task *holder;
	str_id lock, holder_block;
};

typedef VEC(struct past_interval) past_intervals;
typedef VEC(struct past_sample) past_samples;
typedef VEC(struct past_slice) past_slices;
typedef VEC(past_slices) slices_by_cpu;
typedef VEC(struct held_wait) held_waits;

/* Zero it and observe. It refers to the model's rings. */
struct history {
	struct observer observer;
	struct lock_tracker locks;
	struct spin_tracker spin_tracker;
	interval_list wanted; /* disjoint, in time order */
	struct map intervals; /* past_intervals by task_key() */
	struct map samples; /* past_samples, likewise */
	struct kernel_reasons *reasons;
	slices_by_cpu slices, interrupts;
	VEC(struct gpu_job) jobs;
	struct map lock_waits, spins; /* held_waits by the task_key() of the waiter */
	size_t bytes;
	bool overflowed; /* something that was wanted did not fit */
};

/* Calls must come in order of start_ns, and before the model gets there. */
void history_want(struct history *history, s64 start_ns, s64 end_ns);
void history_observe(struct history *history, struct model *model, struct kernel_reasons *reasons);
void history_release(struct history *history);

/* Makes room by dropping what had ended by then. */
void history_forget(struct history *history, s64 ns);

/* Those of a thread that lie between two times, in part at least. The result is borrowed. */
held_waits held_waits_during(const struct map *by_thread, const struct task *thread, s64 start_ns,
			     s64 end_ns);

/* Adds what a thread did during some intervals. */
void history_breakdown(const struct history *history, const struct task *thread,
		       const interval_list *during, struct breakdown *breakdown);

#endif
