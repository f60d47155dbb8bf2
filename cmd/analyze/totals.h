/* SPDX-License-Identifier: MIT */
/* Sums over spans, for views that add them up by path, by caller or by name. */
#ifndef ANALYZE_TOTALS_H
#define ANALYZE_TOTALS_H

#include "model/model.h"

struct block_costs {
	struct costs total, self;
};

/* A zeroed one is empty. */
struct totals {
	u64 count, incomplete; /* spans with both ends; with one */
	struct times times, self_times;
	struct block_costs *costs; /* NULL if there are none */
};

/*
 * A span that is not outermost lies inside another that is counted, so only its self
 * figures add.
 */
void totals_add(struct totals *totals, const struct span *span, bool outermost);
void totals_release(struct totals *totals);

/* *costs, made if it is NULL. */
struct block_costs *block_costs(struct block_costs **costs);
void block_costs_add(struct block_costs **costs, const struct span *span, bool outermost);

#endif
