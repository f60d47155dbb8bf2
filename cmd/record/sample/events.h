/* SPDX-License-Identifier: MIT */
/*
 * The perf events on a program, which its new threads and children inherit: the CPU clock, context
 * switches and counters. Each has a ring on each CPU, so that a storm of one costs the others nothing.
 */
#ifndef RECORD_SAMPLE_EVENTS_H
#define RECORD_SAMPLE_EVENTS_H

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "format/perf_sample.h"
#include "record/sample/counter.h"
#include "record/sample/protocol.h"
#include "record/sample/ring.h"

struct sample_target {
	pid_t pid;
	bool is_running; /* else it has one thread, and sampling starts when it calls exec */
	s64 period_ns; /* 0 for no samples of running time */
	bool wants_waits;
	sampled_counter_list counters;
};

/* One of the events, on one CPU. */
struct sample_source {
	struct perf_ring ring;
	s32 cpu;
	enum stack_occasion occasion;
	u16 counter; /* for STACK_OF_COUNTER: an index into the target's */
	VEC(int) fds; /* one for each thread that there was at first; the first has the ring */
	s64 last_ns; /* of the last record that was read */
};

struct sample_events {
	struct sample_target target;
	bool sees_kernel; /* without it, there are no context switches either */
	u32 sampled_costs; /* those of the target's counters that some CPU can sample */
	VEC(struct sample_source) sources;
};

/* Takes a zeroed one with a target. Returns 0 or -errno. They last until the process exits. */
int sample_events_open(struct sample_events *events);

void sample_events_enable_waits(const struct sample_events *events, bool enable);

s64 perf_record_time(const struct perf_event_header *record);
struct perf_sample sample_events_parse(const struct perf_event_header *record);

/* Whether we could sample a program: 0 or -errno. */
int sample_events_try(bool with_kernel);

/* Says why not, and how to allow it. */
void sample_events_explain(int code, struct error *err);

#endif
