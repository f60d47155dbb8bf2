/* SPDX-License-Identifier: MIT */
/* Which perf events the program will count. record and doctor both go by this plan. */
#ifndef RECORD_COSTS_COUNTERS_H
#define RECORD_COSTS_COUNTERS_H

#include "base/buf.h"
#include "base/error.h"
#include "lib/protocol/perf_group.h"
#include "record/costs/pmu.h"

/* Sets here are of enum tracemark_cost. */
struct counter_request {
	u32 named; /* by --perf-events; these come first */
	bool cache; /* then as many as fit of those for --cache=hw */
	bool no_sample; /* else one of the CPU's counters is left free, unless the named need all */
};

struct counter_group_plan {
	struct perf_events events;
	int refusal[TRACEMARK_COST_COUNT]; /* -errno, for a counter that was wanted and is absent */
};

struct counter_plan {
	struct counter_request request;
	u32 set; /* counted in software, or on at least one kind of core */
	u32 wanted;
	bool has_spare; /* a counter on each kind of core, for an event that samples */
	struct counter_group_plan software;
	u32 core_kinds; /* 1 unless the CPU is hybrid */
	struct pmu pmus[TRACEMARK_CORE_KINDS_MAX];
	struct counter_group_plan hardware[TRACEMARK_CORE_KINDS_MAX];
};

/*
 * Finds out by trial, in a child process, what this user can count all at once. as_user is such
 * as user_call(), and gets context. Returns 0 or -errno.
 */
typedef int counter_runner(void *context, int (*call)(void *argument), void *argument);
int counter_plan_make(struct counter_plan *plan, struct counter_request request,
		      counter_runner *as_user, void *context, struct error *err);

/*
 * Sets attr's type, config, config1 and exclude_ bits to the event that counts a column on a kind
 * of core, and leaves the rest. False if the plan does not count it there.
 */
bool counter_plan_event(const struct counter_plan *plan, enum tracemark_cost cost, u32 kind,
			struct perf_event_attr *attr);

/* Whether it has data misses of L1 or of the last level, on at least one kind of core. */
bool counter_plan_has_cache(const struct counter_plan *plan);

/* These append the values for TRACEMARK_COSTS_VARIABLE and TRACEMARK_COUNTERS_VARIABLE. */
void counter_plan_print_generic(const struct counter_plan *plan, struct buf *out);
void counter_plan_print_encoded(const struct counter_plan *plan, struct buf *out);

#endif
