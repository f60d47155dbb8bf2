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

void totals_release(struct totals *totals)
{
	free(totals->costs);
	totals->costs = NULL;
}

void totals_free(void *totals)
{
	totals_release(totals);
	free(totals);
}
