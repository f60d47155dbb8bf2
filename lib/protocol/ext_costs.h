/* SPDX-License-Identifier: MIT */
/*
 * Cost counters: what the recorder asks of the library, and what comes back.
 *
 * Just before each edge of a block, a thread sends what it has run up since its
 * previous edge. Each extension record names its counters, so that any part of a recording
 * can be read without the rest.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_EXT_COSTS_H
#define TRACEMARK_LIB_PROTOCOL_EXT_COSTS_H

#include "lib/protocol/ext_record.h"

/*
 * "perf:SET[,TYPE]...", all in hexadecimal: the counters whose generic event is the right one on
 * all cores, and on a hybrid CPU the perf type of each kind. Or "sim:PREFIX", where callgrind
 * appends its dumps to PREFIX followed by the process id.
 */
#define TRACEMARK_COSTS_VARIABLE "TRACEMARK_COSTS"
#define TRACEMARK_COSTS_PERF "perf:"
#define TRACEMARK_COSTS_SIM "sim:"
#define TRACEMARK_CORE_KINDS_MAX 4

/*
 * With "perf:", the hardware events in place of those of SET. For each kind of core it has any
 * number of "COUNTER:TYPE:FLAGS:CONFIG:CONFIG1," in hexadecimal, and then ";". See perf_encoding.
 * The library of 0.1.0 does not read it.
 */
#define TRACEMARK_COUNTERS_VARIABLE "TRACEMARK_COUNTERS"

/*
 * Set by a recorder that reads the lines of each dump. The library then adds ".ID" to the
 * name of the dump's file rather than emptying it, and the recorder removes it.
 */
#define TRACEMARK_DUMPS_VARIABLE "TRACEMARK_DUMPS"

/* A set has bit n for counter n, and the values that follow one are in that order. */
enum tracemark_ext_costs {
	/* set, values; after 0.1.0 the process id too, and the ID of the dump or 0 */
	TRACEMARK_EXT_SIMULATED = TRACEMARK_EXT_COSTS,
	/*
	 * set, kinds of core, ns enabled, ns running, values. The times are those of
	 * the hardware counters; running time and values are summed over the cores.
	 * If the thread ran on a kind of core that lacks some counters, two sets follow:
	 * those counters, and those of them that were not counted on any other kind either.
	 */
	TRACEMARK_EXT_COUNTED,
	/* errno: this thread's costs are missing */
	TRACEMARK_EXT_UNCOUNTED,
};

#define TRACEMARK_COUNTED_HEADER_WORDS 4
#define TRACEMARK_COUNTED_TRAILER_WORDS 2

/* Permanent. The first thirteen are in the order of callgrind's columns. */
enum tracemark_cost {
	TRACEMARK_COST_IR,
	TRACEMARK_COST_DR,
	TRACEMARK_COST_DW,
	TRACEMARK_COST_I1MR,
	TRACEMARK_COST_D1MR,
	TRACEMARK_COST_D1MW,
	TRACEMARK_COST_ILMR,
	TRACEMARK_COST_DLMR,
	TRACEMARK_COST_DLMW,
	TRACEMARK_COST_BC,
	TRACEMARK_COST_BCM,
	TRACEMARK_COST_BI,
	TRACEMARK_COST_BIM,

	TRACEMARK_COST_BM,
	TRACEMARK_COST_CYCLES,
	TRACEMARK_COST_BRANCHES,
	TRACEMARK_COST_CACHE_REFERENCES,
	TRACEMARK_COST_CACHE_MISSES,
	TRACEMARK_COST_DTLB_MISSES,
	TRACEMARK_COST_ITLB_MISSES,

	TRACEMARK_COST_TASK_CLOCK,
	TRACEMARK_COST_CPU_CLOCK,
	TRACEMARK_COST_PAGE_FAULTS,
	TRACEMARK_COST_MINOR_FAULTS,
	TRACEMARK_COST_MAJOR_FAULTS,
	TRACEMARK_COST_CONTEXT_SWITCHES,
	TRACEMARK_COST_CPU_MIGRATIONS,

	/* Reads and writes together, on a CPU that cannot tell them apart. */
	TRACEMARK_COST_D1M,
	TRACEMARK_COST_LLM,

	TRACEMARK_COST_COUNT
};

enum tracemark_simulated_word {
	TRACEMARK_SIMULATED_PID = 1 + TRACEMARK_COST_BIM + 1,
	TRACEMARK_SIMULATED_DUMP_ID,
	TRACEMARK_SIMULATED_WORDS
};

#define TRACEMARK_COSTS_ALL ((1u << TRACEMARK_COST_COUNT) - 1)
#define TRACEMARK_COSTS_SIMULATED ((1u << (TRACEMARK_COST_BIM + 1)) - 1)
#define TRACEMARK_COSTS_SOFTWARE ((1u << TRACEMARK_COST_D1M) - (1u << TRACEMARK_COST_TASK_CLOCK))

#endif
