/* SPDX-License-Identifier: MIT */
/* The names of the counters that the library can send. */
#ifndef TRACE_COST_NAMES_H
#define TRACE_COST_NAMES_H

#include "lib/protocol/ext_costs.h"

struct counter_names {
	const char *column; /* callgrind's name where it has the like */
	const char *perf; /* as "perf list" has it, if it does; NULL if it can only be simulated */
	const char *title; /* NULL for one of callgrind's */
};

extern const struct counter_names counter_names[TRACEMARK_COST_COUNT];

#endif
