/* SPDX-License-Identifier: MIT */
/* Finds the frames that were slow, and says why. */
#ifndef ANALYZE_EXPLAIN_EXPLAIN_H
#define ANALYZE_EXPLAIN_EXPLAIN_H

#include <stdio.h>

#include "model/model.h"

enum cause_kind {
	CAUSE_CODE,
	CAUSE_CPU,
	CAUSE_THREAD,
	CAUSE_GPU,
	CAUSE_IO,
	CAUSE_SLEEP,
	CAUSE_UNKNOWN
};

/* What kept a cause from being known. */
enum missing_data {
	MISSING_NOTHING,
	MISSING_SCHEDULER,
	MISSING_EVENTS, /* events were lost, or the thread had not been seen yet */
	MISSING_WAKEUP,
	MISSING_IRQ_FLAGS, /* the waker may only have been interrupted */
};

/* A counter that was well above its usual value. */
struct cost_excess {
	int column;
	u64 value, typical;
};

struct cpu_clock {
	s32 cpu; /* where most of the time was spent */
	u32 khz; /* the mean; 0 if unknown */
};

/* One way in which a thread spent time. Absent threads are NULL, and absent names 0. */
struct cause {
	enum cause_kind kind;
	enum missing_data missing_data;
	enum reason reason;
	const struct task *thread;
	str_id block, text;
	s64 time_ns, typical_ns; /* typical_ns is 0 further down a chain */
	u64 waits, typical_waits; /* how many the time consists of; 0 if that is not known */
	s64 idle_exit_ns; /* the part of time_ns in which its CPU woke after those waits */
	bool is_pacing; /* the wait for the next period, longer only because the frame came late */

	u32 stack; /* with most of the excess */
	u32 site; /* the program's own frame in it */
	s64 site_ns; /* how much of the excess lies in that function */
	str_id syscall, kernel_function;
	str_id interrupt;
	struct cpu_clock clock, typical_clock; /* code: only if the first is well below */

	/* Parts too small to name are pooled; block and other are then the largest's. */
	u32 block_count, waker_count;
	str_id inside; /* the block around them all */

	const struct task *other;
	str_id other_block;
	s64 other_ns; /* cpu, gpu: how much of time_ns that thread or its jobs took */
	u32 rival_count; /* cpu: how many threads had the CPU */

	str_id ring;
	u32 job_count; /* of the jobs that took most of the wait, and that submitted_in describes */
	s64 job_ns; /* the longest of them */
	str_id submitted_in;

	str_id lock, holder_block;
	const struct task *holder;

	u64 calls, typical_calls; /* code: of the block */
	VEC(struct cost_excess) costs;

	struct cause *then; /* thread: what other mostly did meanwhile */
	struct cause *besides; /* in a chain: the next largest thing that the same thread did */
};

struct slow_frame {
	u64 index;
	const struct task *thread;
	s64 start_ns, duration_ns, median_ns;
	str_id label;
	bool lost_events; /* some of its own, so it may be several frames */
	VEC(struct cause) causes; /* largest excess first */
};

struct explain_options {
	struct model_options model;
	s64 frame; /* this one, slow or not; negative to find the outliers */
	size_t top; /* at most this many */
};

#define EXPLAIN_DEFAULT_TOP 10

struct explanation {
	struct trace *trace;
	const char *noun; /* "frame", or the name of the block that stands for one */
	u64 frame_count; /* 0 if there are none, or only vblanks */
	u64 outlier_count;
	u64 far_outlier_count; /* those that a wide gap parts from the others */
	size_t loop_count; /* threads with frame marks of their own; 1 if frames are blocks */
	s64 median_ns, max_ns; /* over all frames */
	VEC(struct slow_frame) frames; /* slowest first */
	VEC(const char *) notes; /* what the capture lacks, beyond the trace's own notes */
};

/* Reads the capture twice after its scan. Release the result even after a failure. */
int explain(struct capture *capture, const struct explain_options *options, struct explanation *out,
	    struct error *err);
void explanation_release(struct explanation *explanation);

static inline s64 cause_excess(const struct cause *cause)
{
	return cause->time_ns - cause->typical_ns;
}

/* Fewer waits than this are not worth counting. */
#define MANY_WAITS 4

static inline bool cause_has_many_waits(const struct cause *cause)
{
	return cause->waits >= MANY_WAITS && cause->waits / 2 >= cause->typical_waits;
}

/* Where a thread was when it was held up from outside says nothing of why. */
static inline bool cause_place_matters(const struct cause *cause)
{
	return cause->kind != CAUSE_CPU && cause->reason != REASON_STOPPED &&
	       cause->reason != REASON_INTERRUPT && cause->reason != REASON_SLOW_CPU;
}

/* width may be 0 for no wrapping. The JSON has every sentence of the text. */
void explanation_print_text(const struct explanation *explanation, FILE *out, int width);
void explanation_print_json(const struct explanation *explanation, FILE *out);

#endif
