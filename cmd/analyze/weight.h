/* SPDX-License-Identifier: MIT */
/* The column that sizes a flame graph or a call graph. */
#ifndef ANALYZE_WEIGHT_H
#define ANALYZE_WEIGHT_H

#include "analyze/totals.h"

enum weight_kind { WEIGHT_TIME, WEIGHT_STATE, WEIGHT_COUNT, WEIGHT_COST };

struct weight {
	const struct trace *trace;
	const char *key;
	enum weight_kind kind;
	int index; /* the state or the cost column */
};

typedef VEC(struct weight) weight_list;

/* Adds those that the trace has and in which a block holds its children: all but the count. */
void weights_list(weight_list *weights, struct trace *trace);

/*
 * Time; for samples without blocks the running time, and for a profile without a timeline
 * CEst or else its first cost. NULL if there are no weights.
 */
const struct weight *weight_default(const weight_list *weights, const struct trace *trace);

/*
 * Finds the weight that key names: a column of the tree view, in its self or its inclusive
 * spelling, or the default for NULL. Fails too if the capture has nothing to weigh.
 */
int weight_prepare(struct weight *weight, struct trace *trace, const char *key, struct error *err);

/* A count has no self part: both are the number of spans. */
s64 weight_self(const struct weight *weight, const struct totals *totals);
s64 weight_total(const struct weight *weight, const struct totals *totals);

static inline bool weight_is_time(const struct weight *weight)
{
	return weight->kind == WEIGHT_TIME || weight->kind == WEIGHT_STATE;
}

#endif
