/* SPDX-License-Identifier: MIT */
/* The names of the counters that the library can send. */
#ifndef TRACE_COST_NAMES_H
#define TRACE_COST_NAMES_H

#include "lib/protocol/ext_costs.h"
#include "trace/costs.h"

struct counter_names {
	const char *column; /* callgrind's name where it has the like */
	const char *perf; /* as "perf list" has it, if it does; NULL if it can only be simulated */
	const char *title; /* NULL for one of callgrind's */
};

extern const struct counter_names counter_names[TRACEMARK_COST_COUNT];

/*
 * A counter's column, added if it is new; negative, with a warning, if there is no room. source is
 * for those that the kernel does not count itself.
 */
int counter_column(struct trace *trace, enum tracemark_cost counter, enum cost_source source);

#endif
