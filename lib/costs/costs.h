/* SPDX-License-Identifier: MIT */
/* The two sources of a block's costs, between which costs.c chooses. */
#ifndef TRACEMARK_LIB_COSTS_COSTS_H
#define TRACEMARK_LIB_COSTS_COSTS_H

#include "lib/core/emit.h"
#include "lib/protocol/ext_costs.h"

/* Each is called on the thread that it concerns, never nested, and may change errno. */
struct tracemark_cost_source {
	const char *prefix; /* of TRACEMARK_COSTS_VARIABLE */
	bool (*configure)(const char *setting); /* gets the rest of it; once in a process */

	/* These return 0 or -errno; after a failure the thread's costs are given up. */
	int (*stop)(void); /* sends the costs since the last resume(), if there was one */
	int (*resume)(void);

	void (*thread_ended)(void);
	void (*forked)(void); /* in the child */
};

extern const struct tracemark_cost_source tracemark_costs_perf, tracemark_costs_sim;

/* What is done around an edge. Copies of the library of different ages share this layout. */
struct tracemark_cost_edges {
	void (*before)(void);
	void (*after)(void);
};

extern const struct tracemark_cost_edges *tracemark_cost_edges; /* NULL if nothing is counted */
TRACEMARK_API const struct tracemark_cost_edges *tracemark_shared_cost_edges(void);

#endif
