/* SPDX-License-Identifier: MIT */
/*
 * What every thread, CPU, ring and lock did during the slow frames, kept to follow a wait
 * to its source.
 */
#ifndef ANALYZE_EXPLAIN_HISTORY_H
#define ANALYZE_EXPLAIN_HISTORY_H

#include "analyze/explain/breakdown.h"
#include "model/locks.h"

struct past_interval {
	struct cpu_range when;
	struct activity activity;
};

struct past_sample {
	struct cpu_range when; /* one nanosecond */
	struct activity activity;
	u32 stack;
	s64 period_ns;
};

struct past_slice {
	struct cpu_range when;
	const struct task *thread; /* NULL for idle, and for an interrupt */
	str_id interrupt;
};

struct past_lock_wait {
	struct cpu_range when;
	const struct task *waiter, *holder;
	str_id lock, holder_block;
};

typedef VEC(struct past_interval) past_intervals;
typedef VEC(struct past_sample) past_samples;
typedef VEC(struct past_slice) past_slices;
typedef VEC(past_slices) slices_by_cpu;

/* Zero it, add the times of interest, then observe. It refers to the model's rings. */
struct history {
	struct observer observer;
	struct lock_tracker locks;
	interval_list wanted; /* disjoint, in time order */
	struct map intervals; /* past_intervals by task_key() */
	struct map samples; /* past_samples, likewise */
	struct kernel_reasons *reasons;
	slices_by_cpu slices, interrupts;
	VEC(struct gpu_job) jobs;
	VEC(struct past_lock_wait) lock_waits;
	size_t bytes;
	bool overflowed;
};

/* Calls must come in order of start_ns. */
void history_want(struct history *history, s64 start_ns, s64 end_ns);
void history_observe(struct history *history, struct model *model, struct kernel_reasons *reasons);
void history_release(struct history *history);

/* Adds what a thread did during some intervals. */
void history_breakdown(const struct history *history, const struct task *thread,
		       const interval_list *during, struct breakdown *breakdown);

#endif
