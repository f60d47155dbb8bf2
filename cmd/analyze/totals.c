// SPDX-License-Identifier: MIT
#include "analyze/totals.h"

#include "base/alloc.h"

struct block_costs *block_costs(struct block_costs **costs)
{
	if (!*costs)
		*costs = xnew(struct block_costs);
	return *costs;
}

void block_costs_add(struct block_costs **costs, const struct span *span, bool outermost)
{
	if (outermost)
		costs_add(&block_costs(costs)->total, &span->costs);
	costs_add(&block_costs(costs)->self, &span->self_costs);
}

void totals_add(struct totals *totals, const struct span *span, bool outermost)
{
	if (span->flags & SPAN_INCOMPLETE)
		totals->incomplete++;
	else
		totals->count++;
	if (outermost)
		times_add(&totals->times, &span->times);
	times_add(&totals->self_times, &span->self_times);
	if (span->costs.known | span->self_costs.known)
		block_costs_add(&totals->costs, span, outermost);
}

void totals_release(struct totals *totals)
{
	free(totals->costs);
	totals->costs = NULL;
}
