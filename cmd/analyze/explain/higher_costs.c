// SPDX-License-Identifier: MIT
#include "analyze/explain/higher_costs.h"

#include "analyze/explain/excess.h"
#include "analyze/explain/growth.h"
#include "analyze/explain/windows.h"
#include "analyze/line_totals.h"
#include "analyze/totals.h"

/* A counter is worth naming from this multiple of its usual value on, if it is not tiny. */
#define COST_MIN_RATIO 1.5
#define COST_MIN_EXCESS 100

/* The first of a row that exists stands for it. */
static const char *const signs[][4] = {
	{ "LLm", "L2m", "cache-misses" },
	{ "L1m", "D1mr" },
	{ "Bm", "branch-misses" },
	{ "page-faults" },
};

static int sign_column(const struct trace *trace, size_t sign)
{
	int column = -ENOENT;

	for (const char *const *name = signs[sign]; *name && column < 0; name++)
		column = cost_column_find(trace, text_of(*name));
	return column;
}

u32 trouble_columns(const struct trace *trace)
{
	u32 columns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		int column = sign_column(trace, i);

		columns |= column < 0 ? 0 : BIT(column);
	}
	return columns;
}

void frame_totals_add_cost_sample(struct frame_totals *totals, const struct trace *trace,
				  u32 columns, const struct cost_sample *sample)
{
	struct costs costs = { 0 };

	/* One term is enough to find a line by. No figure that is shown comes from these sums. */
	costs_add(&costs, sample->costs);
	costs.known = UINT32_MAX;
	costs_derive(trace, &costs);
	costs.known = columns;
	costs_for_each(i, &costs) {
		struct stack_time part = { sample->stack, 0, (s64)min(costs.value[i], S64_MAX), 1 };

		if (part.ns)
			stack_times_add(map_get_or_new(&totals->cost_stacks, sample->span->name, i,
						       sizeof(struct stack_times)),
					part);
	}
}

/* A cost grows over stacks as time does, so the same search finds where. */
static u32 find_line(struct kernel_reasons *reasons, const struct frame_totals *slow,
		     const struct frame_totals *typical, str_id block,
		     const struct cost_excess *cost)
{
	struct growth_question question = {
		.slow = map_get(&slow->cost_stacks, block, (u64)cost->column),
		.typical = map_get(&typical->cost_stacks, block, (u64)cost->column),
		.typical_frames = typical->frame_count,
		.excess_ns = (s64)min(cost->value - cost->typical, S64_MAX),
		.is_sampled = !cost_is_simulated(reasons->trace, (u32)cost->column),
	};
	u32 stack = question.slow ? growth_find(reasons, &question).stack : 0;

	return stack ? stack_own_line(reasons->trace, stack) : 0;
}

static struct costs own_costs(const struct trace *trace, const struct frame_totals *totals,
			      str_id block)
{
	const struct totals *use = map_get(&totals->blocks, block, 0);
	struct costs costs = *self_costs_of(use ? use->costs : NULL);

	costs_derive(trace, &costs);
	return costs;
}

void cause_find_higher_costs(struct cause *cause, struct kernel_reasons *reasons,
			     const struct frame_totals *slow, const struct frame_totals *typical)
{
	struct costs now = own_costs(reasons->trace, slow, cause->block);
	struct costs sum = own_costs(reasons->trace, typical, cause->block);

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		struct cost_excess cost = { sign_column(reasons->trace, i) };

		if (cost.column < 0 || !(now.known & sum.known & BIT(cost.column)))
			continue;
		cost.value = now.value[cost.column];
		cost.typical = mean_of(sum.value[cost.column], typical->frame_count);
		if ((double)cost.value < COST_MIN_RATIO * (double)cost.typical + COST_MIN_EXCESS)
			continue;
		cost.site = find_line(reasons, slow, typical, cause->block, &cost);
		vec_push(&cause->costs, cost);
	}
}
