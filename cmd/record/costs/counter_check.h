/* SPDX-License-Identifier: MIT */
/* Counts the known walks with a plan's events, as the library would. */
#ifndef RECORD_COSTS_COUNTER_CHECK_H
#define RECORD_COSTS_COUNTER_CHECK_H

#include "base/privileges.h"
#include "record/costs/counters.h"

/* A real CPU also misses when it prefetches, speculates and walks page tables. */
#define COUNTER_TOLERANCE 1.4

enum counter_verdict {
	COUNTER_AGREES, /* within a factor of COUNTER_TOLERANCE */
	COUNTER_DIFFERS,
	COUNTER_DID_NOT_RUN,
};

struct counter_result {
	enum tracemark_cost cost;
	char pmu[sizeof(((struct pmu *)0)->name)]; /* empty for a software event */
	bool by_rdpmc;
	u64 expected, measured;
	enum counter_verdict verdict;
};

struct counter_results {
	u32 count;
	struct counter_result items[(TRACEMARK_CORE_KINDS_MAX + 1) * TRACEMARK_COST_COUNT];
};

/* Has a result for each counter that a walk checks, on each kind of core. */
int counters_check(const struct counter_plan *plan, const struct user *user,
		   struct counter_results *results, struct error *err);

#endif
