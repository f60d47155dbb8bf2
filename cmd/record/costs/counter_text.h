/* SPDX-License-Identifier: MIT */
/* Counters in the user's words: their names, and why some are absent. */
#ifndef RECORD_COSTS_COUNTER_TEXT_H
#define RECORD_COSTS_COUNTER_TEXT_H

#include "record/costs/counters.h"

/* A list such as "page-faults,task-clock", by perf's names or by the columns'. */
int counters_parse(const char *list, u32 *set, struct error *err);

/* Appends the names of a set's columns. */
void counters_print(u32 set, struct buf *out);

/*
 * Describes some counters of the set *left that are absent for one reason, on all kinds of core or
 * on the same ones, and takes them out of it. False if none is absent.
 */
bool counters_next_absence(const struct counter_plan *plan, u32 *left, struct error *what);

/* Why counter_plan_has_cache() is false, with the fix as the hint. */
void counters_explain_no_cache(const struct counter_plan *plan, struct error *why);

#endif
