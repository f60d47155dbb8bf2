/* SPDX-License-Identifier: MIT */
/* Sums over spans: the one place where they are added up, whether by name, path or caller. */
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

void totals_release(struct totals *totals);
void totals_free(void *totals); /* for map_release() */

/* *costs, made if it is NULL. */
struct block_costs *block_costs(struct block_costs **costs);
void block_costs_add(struct block_costs **costs, const struct span *span, bool outermost);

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
