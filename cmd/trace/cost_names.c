// SPDX-License-Identifier: MIT
#include "trace/cost_names.h"

#include "trace/trace.h"

#define PERF_ONLY(name, title)    \
	{                         \
		name, name, title \
	}

const struct counter_names counter_names[TRACEMARK_COST_COUNT] = {
	[TRACEMARK_COST_IR] = { "Ir", "instructions" },
	[TRACEMARK_COST_DR] = { "Dr", "L1-dcache-loads" },
	[TRACEMARK_COST_DW] = { "Dw", "L1-dcache-stores" },
	[TRACEMARK_COST_I1MR] = { "I1mr", "L1-icache-load-misses" },
	[TRACEMARK_COST_D1MR] = { "D1mr", "L1-dcache-load-misses" },
	[TRACEMARK_COST_D1MW] = { "D1mw", "L1-dcache-store-misses" },
	[TRACEMARK_COST_ILMR] = { "ILmr" },
	[TRACEMARK_COST_DLMR] = { "DLmr", "LLC-load-misses" },
	[TRACEMARK_COST_DLMW] = { "DLmw", "LLC-store-misses" },
	[TRACEMARK_COST_BC] = { "Bc" },
	[TRACEMARK_COST_BCM] = { "Bcm" },
	[TRACEMARK_COST_BI] = { "Bi" },
	[TRACEMARK_COST_BIM] = { "Bim" },
	[TRACEMARK_COST_BM] = { "Bm", "branch-misses" },
	[TRACEMARK_COST_CYCLES] = PERF_ONLY("cycles", "CPU cycles"),
	[TRACEMARK_COST_BRANCHES] = PERF_ONLY("branches", "Branches"),
	[TRACEMARK_COST_CACHE_REFERENCES] =
		PERF_ONLY("cache-references", "Cache accesses, at a level that depends on the CPU"),
	[TRACEMARK_COST_CACHE_MISSES] =
		PERF_ONLY("cache-misses", "Cache misses, at a level that depends on the CPU"),
	[TRACEMARK_COST_DTLB_MISSES] = PERF_ONLY("dTLB-load-misses", "Data TLB read misses"),
	[TRACEMARK_COST_ITLB_MISSES] = PERF_ONLY("iTLB-load-misses", "Instruction TLB misses"),
	[TRACEMARK_COST_TASK_CLOCK] = PERF_ONLY("task-clock", "Nanoseconds on a CPU"),
	[TRACEMARK_COST_CPU_CLOCK] =
		PERF_ONLY("cpu-clock", "Nanoseconds on a CPU, by its own clock"),
	[TRACEMARK_COST_PAGE_FAULTS] = PERF_ONLY("page-faults", "Page faults"),
	[TRACEMARK_COST_MINOR_FAULTS] = PERF_ONLY("minor-faults", "Page faults without I/O"),
	[TRACEMARK_COST_MAJOR_FAULTS] = PERF_ONLY("major-faults", "Page faults with I/O"),
	[TRACEMARK_COST_CONTEXT_SWITCHES] = PERF_ONLY("context-switches", "Context switches"),
	[TRACEMARK_COST_CPU_MIGRATIONS] = PERF_ONLY("cpu-migrations", "Moves to another CPU"),
	[TRACEMARK_COST_D1M] = { "D1m", "D1m" },
	[TRACEMARK_COST_LLM] = { "LLm", "LLm" },
};

int counter_column(struct trace *trace, enum tracemark_cost counter, enum cost_source source)
{
	const struct counter_names *names = &counter_names[counter];
	struct cost_column column = {
		.name = trace_intern(trace, text_of(names->column)),
		.title = trace_intern(trace, text_of(names->title)),
		.source = BIT(counter) & TRACEMARK_COSTS_SOFTWARE ? COST_SOFTWARE : source,
	};
	int index = cost_column_add(trace, &column);

	if (index < 0)
		trace_warn(trace, "%s is left out: there is room for only %d cost columns",
			   names->column, COST_COLUMNS_MAX);
	return index;
}
