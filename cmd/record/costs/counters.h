/* SPDX-License-Identifier: MIT */
/* Which perf counters the program will be able to open. */
#ifndef RECORD_COSTS_COUNTERS_H
#define RECORD_COSTS_COUNTERS_H

#include "base/buf.h"
#include "base/error.h"
#include "lib/protocol/ext_costs.h"

/* A set of enum tracemark_cost, and the cores on which to count it. */
struct counter_plan {
	u32 set;
	u32 core_types[TRACEMARK_CORE_KINDS_MAX]; /* the first is 0 unless the CPU is hybrid */
	u32 core_kinds;
};

/* An empty plan for this machine. */
void counter_plan_init(struct counter_plan *plan);

/*
 * Opens a struct counter_plan as the library would, and sees that it runs.
 * Call it as the program's user. Returns 0 or -errno.
 */
int counter_plan_try(void *plan);

/* Appends the value for TRACEMARK_COSTS_VARIABLE. */
void counter_plan_print(const struct counter_plan *plan, struct buf *out);

/* Says why counter_plan_try() gave code, with the fix as the hint. Returns code. */
int counters_explain(int code, struct error *err);

/* A list such as "page-faults,task-clock", by perf's names or by the columns'. */
int counters_parse(const char *list, u32 *set, struct error *err);

/* Appends the names of a set's columns. */
void counters_print(u32 set, struct buf *out);

#endif
