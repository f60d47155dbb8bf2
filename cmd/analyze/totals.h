/* SPDX-License-Identifier: MIT */
/* Sums over spans: the one place where they are added up, whether by name, path or caller. */
#ifndef ANALYZE_TOTALS_H
#define ANALYZE_TOTALS_H

#include "model/model.h"

enum cost_part { COSTS_TOTAL, COSTS_SELF, COST_PARTS };

/* Only as wide as the columns in use: a profile has one for every function and every call. */
struct block_costs;

/* A zeroed one is empty. */
struct totals {
	u64 count, incomplete; /* spans with both ends; with one */
	struct times times, self_times;
	struct block_costs *costs; /* NULL if there are none */
};

void totals_release(struct totals *totals);
void totals_free(void *totals); /* for map_release() */

/* Makes *costs if it is NULL, and may move it. */
void block_costs_add_part(struct block_costs **costs, enum cost_part part,
			  const struct costs *more);
void block_costs_add(struct block_costs **costs, const struct span *span, bool outermost);
void block_costs_cap_total(struct block_costs *costs, const struct costs *most);

/* Fills in and returns out. With no costs, none is known. */
struct costs *block_costs_read(const struct block_costs *costs, enum cost_part part,
			       struct costs *out);

/* These last to the end of the enclosing block. */
#define total_costs_of(block_costs) block_costs_read(block_costs, COSTS_TOTAL, &(struct costs){ 0 })
#define self_costs_of(block_costs) block_costs_read(block_costs, COSTS_SELF, &(struct costs){ 0 })

/*
 * A span that is not outermost lies inside another that is counted, so only its self
 * figures add. Inline because the default report does this for every span.
 */
static inline void totals_add(struct totals *totals, const struct span *span, bool outermost)
{
	if (likely(outermost))
		times_add(&totals->times, &span->times);
	times_add(&totals->self_times, &span->self_times);
	if (unlikely(span->costs.known | span->self_costs.known))
		block_costs_add(&totals->costs, span, outermost);
	if (unlikely(span->flags & SPAN_INCOMPLETE))
		totals->incomplete++;
	else
		totals->count++;
}

static inline void times_subtract(struct times *sum, const struct times *part)
{
	for (int state = 0; state < STATE_COUNT; state++)
		sum->ns[state] -= min(part->ns[state], sum->ns[state]);
}

static inline u64 totals_calls(const struct totals *totals)
{
	return totals->count + totals->incomplete;
}

#endif
