/* SPDX-License-Identifier: MIT */
/* Which event counts a column on each family of CPU. */
#ifndef RECORD_COSTS_CPU_EVENTS_H
#define RECORD_COSTS_CPU_EVENTS_H

#include "lib/protocol/perf_group.h"
#include "record/costs/pmu.h"

/* False if there is none, or if on this CPU it counts something other than its name says. */
bool cpu_generic_event(const struct pmu *pmu, enum tracemark_cost cost,
		       struct perf_encoding *event);

/* False if none is known. For a PMU that has a name, call pfm_load() first. */
bool cpu_native_event(const struct pmu *pmu, enum tracemark_cost cost, struct perf_encoding *event);

#endif
