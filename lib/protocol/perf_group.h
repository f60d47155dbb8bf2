/* SPDX-License-Identifier: MIT */
/*
 * A group of perf events that count the calling thread, all or none at a time.
 * The recorder opens one too, to learn what the library will be able to.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_PERF_GROUP_H
#define TRACEMARK_LIB_PROTOCOL_PERF_GROUP_H

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/protocol/ext_costs.h"

/* What read() gives; the values are in the order in which the events were opened. */
struct perf_reading {
	uint64_t count, enabled_ns, running_ns;
	uint64_t value[TRACEMARK_COST_COUNT];
};

#define PERF_HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event, true
#define PERF_SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event, true
#define PERF_CACHE_CONFIG(cache, op, result)                              \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define PERF_CACHE(cache, op, result) PERF_TYPE_HW_CACHE, PERF_CACHE_CONFIG(cache, op, result), true

static const struct perf_counter {
	uint32_t type;
	uint32_t config;
	bool exists;
	bool in_kernel; /* it would always read 0 if it counted only user mode */
} perf_counters[TRACEMARK_COST_COUNT] = {
	[TRACEMARK_COST_IR] = { PERF_HARDWARE(INSTRUCTIONS) },
	[TRACEMARK_COST_DR] = { PERF_CACHE(L1D, READ, ACCESS) },
	[TRACEMARK_COST_DW] = { PERF_CACHE(L1D, WRITE, ACCESS) },
	[TRACEMARK_COST_I1MR] = { PERF_CACHE(L1I, READ, MISS) },
	[TRACEMARK_COST_D1MR] = { PERF_CACHE(L1D, READ, MISS) },
	[TRACEMARK_COST_D1MW] = { PERF_CACHE(L1D, WRITE, MISS) },
	[TRACEMARK_COST_DLMR] = { PERF_CACHE(LL, READ, MISS) },
	[TRACEMARK_COST_DLMW] = { PERF_CACHE(LL, WRITE, MISS) },
	[TRACEMARK_COST_BM] = { PERF_HARDWARE(BRANCH_MISSES) },
	[TRACEMARK_COST_CYCLES] = { PERF_HARDWARE(CPU_CYCLES) },
	[TRACEMARK_COST_BRANCHES] = { PERF_HARDWARE(BRANCH_INSTRUCTIONS) },
	[TRACEMARK_COST_CACHE_REFERENCES] = { PERF_HARDWARE(CACHE_REFERENCES) },
	[TRACEMARK_COST_CACHE_MISSES] = { PERF_HARDWARE(CACHE_MISSES) },
	[TRACEMARK_COST_DTLB_MISSES] = { PERF_CACHE(DTLB, READ, MISS) },
	[TRACEMARK_COST_ITLB_MISSES] = { PERF_CACHE(ITLB, READ, MISS) },
	[TRACEMARK_COST_TASK_CLOCK] = { PERF_SOFTWARE(TASK_CLOCK) },
	[TRACEMARK_COST_CPU_CLOCK] = { PERF_SOFTWARE(CPU_CLOCK) },
	[TRACEMARK_COST_PAGE_FAULTS] = { PERF_SOFTWARE(PAGE_FAULTS) },
	[TRACEMARK_COST_MINOR_FAULTS] = { PERF_SOFTWARE(PAGE_FAULTS_MIN) },
	[TRACEMARK_COST_MAJOR_FAULTS] = { PERF_SOFTWARE(PAGE_FAULTS_MAJ) },
	[TRACEMARK_COST_CONTEXT_SWITCHES] = { PERF_SOFTWARE(CONTEXT_SWITCHES), .in_kernel = true },
	[TRACEMARK_COST_CPU_MIGRATIONS] = { PERF_SOFTWARE(CPU_MIGRATIONS), .in_kernel = true },
};

/*
 * Opens a counter in leader's group, or with -1 as the leader of a new one,
 * which perf_group_start() starts. On a hybrid CPU, core_type says which cores
 * it counts on; otherwise it is 0. Returns a descriptor or -errno.
 */
static inline int perf_group_open(enum tracemark_cost cost, uint32_t core_type, int leader)
{
	const struct perf_counter *counter = &perf_counters[cost];
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = counter->type,
		.config = (uint64_t)core_type << 32 | counter->config,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = leader < 0,
		.exclude_kernel = !counter->in_kernel,
		.exclude_hv = 1,
	};
	long fd;

	if (!counter->exists)
		return -ENOENT;
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

static inline int perf_group_start(int leader)
{
	return syscall(SYS_ioctl, leader, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

/* Not read(), at which a thread can be cancelled. */
static inline int perf_group_read(int leader, struct perf_reading *reading)
{
	long size = syscall(SYS_read, leader, reading, sizeof(*reading));

	return size < 0 ? -errno : size ? 0 : -ENODATA;
}

#endif
