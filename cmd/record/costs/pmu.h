/* SPDX-License-Identifier: MIT */
/* The kinds of core that this machine has, as the kernel describes their PMUs. */
#ifndef RECORD_COSTS_PMU_H
#define RECORD_COSTS_PMU_H

#include <sched.h>

#include "base/types.h"
#include "lib/protocol/ext_costs.h"

struct pmu {
	char name[48]; /* in sysfs: cpu, cpu_atom, armv8_cortex_a72 */
	char model[48]; /* Intel's as the kernel has it, such as skylake; or AuthenticAMD-25-33 */
	u32 type; /* of its native events */
	u32 core_type; /* for generic events: the type on a hybrid CPU, and otherwise 0 */
	cpu_set_t cpus; /* on a hybrid CPU */
};

/* Returns how many there are. If sysfs has none, that is one without a name. */
u32 pmus_find(struct pmu pmus[TRACEMARK_CORE_KINDS_MAX]);

/* The number of an event that the kernel lists for an Arm PMU, if the core has it. */
bool pmu_listed_event(const struct pmu *pmu, const char *name, u64 *config);

/* Keeps the calling thread on this kind of core. False if it may not run there. */
bool pmu_move_to(const struct pmu *pmu);

#endif
