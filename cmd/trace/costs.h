/* SPDX-License-Identifier: MIT */
/* Cost columns: cache misses, instructions and other counted things. */
#ifndef TRACE_COSTS_H
#define TRACE_COSTS_H

#include "base/strtab.h"

#define COST_COLUMNS_MAX 32

/* value[i] belongs to column i of the trace, and means something only if bit i is set in known. */
struct costs {
	u32 known;
	u64 value[COST_COLUMNS_MAX];
};

/* These numbers are stored in .tmk files. */
enum cost_source {
	COST_HARDWARE = 0,
	COST_SOFTWARE = 1, /* a perf event that the kernel counts itself */
	COST_SIMULATED = 2,
	COST_DERIVED = 3,
};

struct cost_column {
	str_id name; /* D1mr */
	str_id title; /* L1 data read misses; may be 0 */
	str_id formula; /* Ir + 10 L1m; for a derived column */
	enum cost_source source;
	bool estimated; /* the counter ran for only part of the time */

	/* Kept by cost_column_add(): the formula as a weighted sum of measured columns. */
	u32 terms; /* 0 if it names a column that does not exist */
	s64 weight[COST_COLUMNS_MAX];
};

struct trace;

/* The index of the column with this name, added if it is new; -E2BIG if there is no room. */
int cost_column_add(struct trace *trace, const struct cost_column *column);
int cost_column_find(const struct trace *trace, struct text name); /* or -ENOENT */
const char *cost_source_name(enum cost_source source);
int cost_source_find(struct text name); /* one that is measured, or -ENOENT */
const char *cost_title_of(struct text name); /* NULL unless the name is one of callgrind's */

/* Whether it has no noise: it is simulated, or derived from such costs alone. */
bool cost_is_simulated(const struct trace *trace, u32 column);

/* Adds L1m, L2m, LLm, Bm and CEst where their main terms exist, or notes why not. Harmless to repeat. */
void cost_columns_add_derived(struct trace *trace);

/* Events and spans carry measured columns alone; this fills in the derived ones for output. */
void costs_derive(const struct trace *trace, struct costs *costs);

#define costs_for_each(column, costs)                                       \
	for (u32 costs_left = (costs)->known, column;                       \
	     costs_left && (column = (u32)__builtin_ctz(costs_left), true); \
	     costs_left &= costs_left - 1)

static inline void costs_add(struct costs *sum, const struct costs *more)
{
	costs_for_each(i, more)
		sum->value[i] = (sum->known & BIT(i) ? sum->value[i] : 0) + more->value[i];
	sum->known |= more->known;
}

#endif
