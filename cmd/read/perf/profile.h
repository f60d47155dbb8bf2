/* SPDX-License-Identifier: MIT */
/*
 * What a perf recording is as a whole, in either of its forms. Each reader goes through its input
 * once when it opens it, because what a sample stands for depends on the other samples.
 */
#ifndef READ_PERF_PROFILE_H
#define READ_PERF_PROFILE_H

#include "read/reader.h"
#include "trace/stack_store.h"

#define PERF_EVENT_TYPES_MAX 16384

/* The letters that may follow an event's name. */
#define PERF_EVENT_MODIFIERS "ukhpPGHSDIWebRX"

/* Those before PERF_COUNTS_SWITCHES can measure running time, and the best comes first. */
enum perf_quantity {
	PERF_COUNTS_CPU_CLOCK,
	PERF_COUNTS_TASK_CLOCK,
	PERF_COUNTS_CYCLES,
	PERF_COUNTS_REF_CYCLES,
	PERF_COUNTS_UNNAMED, /* text without the column of events */
	PERF_COUNTS_SWITCHES,
	PERF_COUNTS_OTHER,
};

/* An event that perf sampled, unless it is a tracepoint. */
struct sampled_event {
	u32 index;
	str_id name;
	enum perf_quantity quantity; /* PERF_COUNTS_OTHER leaves it to the name */
	u64 samples;
	bool lacks_periods;
	u32 pmu; /* on a hybrid CPU; 0 leaves it to the name */
	struct map gaps; /* struct gap_sum, by the logarithm of ns for each count */

	/* From perf_profile_finish(). */
	double ns_per_count; /* 0 unless its samples stand for running time */
	int cost_column; /* or negative */
};

/* Where and when a record was written. */
struct perf_origin {
	s64 ts; /* 0 for what perf found before it began */
	s32 pid, tid, cpu; /* each negative if unknown */
};

/* A zeroed one with a source is ready. */
struct perf_profile {
	struct source *source;
	VEC(struct sampled_event *) types;
	struct map last_samples; /* an s64 time by type, thread and CPU */
	bool has_thread_switches; /* from --switch-events, of some threads only */
	str_id hostname, release, architecture;

	/* From perf_profile_finish(). */
	u16 buffer;
	struct stack_store stacks;
};

/* NULL past PERF_EVENT_TYPES_MAX. */
struct sampled_event *perf_profile_add_type(struct perf_profile *profile, struct text name);

/* period is how many events the sample stands for; 0 if unknown. */
void perf_profile_add_sample(struct perf_profile *profile, struct sampled_event *type,
			     const struct perf_origin *origin, u64 period);

/* clock is a clockid_t, or negative for perf's own. */
void perf_profile_set_clock(struct perf_profile *profile, s64 clock);
void perf_profile_set_command(struct perf_profile *profile, struct text command);

/* Decides what the samples stand for, and says so in the trace. */
void perf_profile_finish(struct perf_profile *profile);
void perf_profile_release(struct perf_profile *profile);

/* For a reader's open(): fails for a live input. */
int perf_refuse_live(struct source *source);

#endif
