// SPDX-License-Identifier: MIT
#include "analyze/totals.h"

#include "base/alloc.h"

struct block_costs {
	u32 known[COST_PARTS];
	u32 columns;
	u64 values[][COST_PARTS];
};

static struct block_costs *widened(struct block_costs *old, u32 columns)
{
	struct block_costs *costs = xcalloc(1, sizeof(*costs) + columns * sizeof(*costs->values));

	if (old)
		memcpy(costs, old, sizeof(*old) + old->columns * sizeof(*old->values));
	costs->columns = columns;
	free(old);
	return costs;
}

void block_costs_add_part(struct block_costs **costs, enum cost_part part, const struct costs *more)
{
	u32 columns = more->known ? COST_COLUMNS_MAX - (u32)__builtin_clz(more->known) : 0;

	if (!*costs || (*costs)->columns < columns)
		*costs = widened(*costs, columns);
	costs_for_each(i, more)
		(*costs)->values[i][part] += more->value[i];
	(*costs)->known[part] |= more->known;
}

void block_costs_add(struct block_costs **costs, const struct span *span, bool outermost)
{
	if (outermost)
		block_costs_add_part(costs, COSTS_TOTAL, &span->costs);
	block_costs_add_part(costs, COSTS_SELF, &span->self_costs);
}

void block_costs_cap_total(struct block_costs *costs, const struct costs *most)
{
	costs_for_each(i, most)
		if (costs && i < costs->columns)
			costs->values[i][COSTS_TOTAL] =
				min(costs->values[i][COSTS_TOTAL], most->value[i]);
}

struct costs *block_costs_read(const struct block_costs *costs, enum cost_part part,
			       struct costs *out)
{
	out->known = costs ? costs->known[part] : 0;
	for (u32 i = 0; costs && i < costs->columns; i++)
		out->value[i] = costs->values[i][part];
	return out;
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
