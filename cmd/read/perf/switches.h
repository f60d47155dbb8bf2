/* SPDX-License-Identifier: MIT */
/*
 * The records of --switch-events, as EVENT_SWITCH. perf has one for each side of a switch, and
 * perhaps the tracepoint too, so this follows who is running and sends each switch once.
 */
#ifndef READ_PERF_SWITCHES_H
#define READ_PERF_SWITCHES_H

#include "read/perf/profile.h"

struct perf_switch {
	bool is_out, is_preempted;
	bool is_cpu_wide;
	s32 other_tid; /* if it is */
};

/* A zeroed one with a profile is ready. */
struct perf_switches {
	const struct perf_profile *profile;
	struct map fields; /* struct switch_fields by the index of a record type */
	struct map threads; /* struct switched_thread by tid */
	struct map running; /* an s32 tid by CPU */
	VEC(s32) idle_cpus; /* of those that were made up */
	s32 made_up_cpus;
	u64 tracepoints, breaks; /* of sched_switch; those that do not follow from the last */
	bool has_wakeups;
};

int perf_switches_take(struct perf_switches *switches, const struct perf_origin *origin,
		       const struct perf_switch *record);
void perf_switches_take_tracepoint(struct perf_switches *switches, const struct perf_origin *origin,
				   const struct record *record);

/* Whether it is a sched_switch of a thread that blocks. */
bool perf_switches_begins_wait(struct perf_switches *switches, const struct record *record);

/* A thread that is followed by itself has no record of the switches before and after its life. */
int perf_switches_saw_running(struct perf_switches *switches, const struct perf_origin *origin);
int perf_switches_saw_exit(struct perf_switches *switches, const struct perf_origin *origin);

/* After the last record: says so if the scheduler's tracepoints are those of some threads only. */
void perf_switches_finish(const struct perf_switches *switches);

void perf_switches_forget_thread(struct perf_switches *switches, s32 tid);
void perf_switches_forget_all(struct perf_switches *switches); /* after a loss */
void perf_switches_release(struct perf_switches *switches);

#endif
