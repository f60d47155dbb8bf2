// SPDX-License-Identifier: MIT
/* A change counts if it is over the threshold, over the noise floor, and unlikely to be chance. */
#include <math.h>

#include "report/diff/diff.h"

#define SPANS_MIN 5
/* The mean of skewed times is far from normal in small samples. */
#define SPANS_MIN_FOR_MEAN 30
/* Simulated costs have no noise, but a few misses move with the layout of memory. */
#define SIMULATED_COST_FLOOR 1000

enum change_kind { FOUND_NOTHING, FOUND_DOUBT, FOUND_FALL, FOUND_RISE }; /* by weight */

struct evidence {
	enum change_kind finding;
	const char *measure;
	double percent;
};

static double percent_change(double before, double after)
{
	return before > 0 ? 100 * (after - before) / before : after > 0 ? INFINITY : 0;
}

static struct evidence weigh(const struct diff *diff, const char *measure, double before,
			     double after, double z, double chance)
{
	struct evidence evidence = { FOUND_NOTHING, measure, percent_change(before, after) };

	if (fabs(evidence.percent) <= diff->options.threshold_percent)
		return evidence;
	if (chance_of_z(z) > chance || (z > 0) != (after > before))
		evidence.finding = FOUND_DOUBT;
	else
		evidence.finding = after > before ? FOUND_RISE : FOUND_FALL;
	return evidence;
}

static struct evidence weigh_time(const struct diff *diff, const char *measure, double before,
				  double after, double z, double chance)
{
	if (fabs(after - before) < (double)diff->options.noise_floor_ns)
		return (struct evidence){ FOUND_NOTHING };
	return weigh(diff, measure, before, after, z, chance);
}

static const struct block_moments *moments_in(const struct diff *diff,
					      const struct block_change *change, enum side side)
{
	return run_stats_moments(&diff->runs[side], change->blocks[side]->name);
}

static struct evidence judge_time(const struct diff *diff, struct block_change *change,
				  double chance)
{
	struct distribution *base = &change->blocks[BASE]->durations;
	struct distribution *new = &change->blocks[NEW]->durations;
	const struct moments *before = &moments_in(diff, change, BASE)->time;
	const struct moments *after = &moments_in(diff, change, NEW)->time;
	u64 spans = min(base->count, new->count);
	struct evidence median, mean;

	if (spans < SPANS_MIN)
		return (struct evidence){ FOUND_DOUBT };
	median =
		weigh_time(diff, "p50", (double)distribution_percentile(base, 50),
			   (double)distribution_percentile(new, 50), z_of_ranks(base, new), chance);
	if (spans < SPANS_MIN_FOR_MEAN)
		return median;
	mean = weigh_time(diff, "mean", before->mean, after->mean, z_of_means(before, after),
			  chance);
	return mean.finding > median.finding ? mean : median;
}

/* A derived cost is as exact as those that it is made of. */
static bool is_exact(const struct trace *trace, u32 cost)
{
	if (trace->cost_columns[cost].source != COST_DERIVED)
		return trace->cost_columns[cost].source == COST_SIMULATED;
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		if (trace->cost_columns[i].source == COST_HARDWARE)
			return false;
	}
	return true;
}

static struct evidence judge_cost(const struct diff *diff, const struct block_change *change,
				  u32 cost, double chance)
{
	const char *name = trace_string(diff->trace, diff->trace->cost_columns[cost].name);
	const struct moments *base = moments_in(diff, change, BASE)->costs;
	const struct moments *new = moments_in(diff, change, NEW)->costs;
	double before = (double)change->like_for_like[BASE].value[cost];
	double after = (double)change->like_for_like[NEW].value[cost];
	int base_cost = diff->base_costs[cost];

	if (is_exact(diff->trace, cost) && is_exact(diff->runs[BASE].trace, (u32)base_cost)) {
		if (fabs(after - before) < SIMULATED_COST_FLOOR)
			return (struct evidence){ FOUND_NOTHING };
		return weigh(diff, name, before, after, copysign(INFINITY, after - before), chance);
	}
	if (!base || !new || min(base[base_cost].count, new[cost].count) < SPANS_MIN)
		return (struct evidence){ FOUND_DOUBT };
	return weigh(diff, name, before, after, z_of_means(&base[base_cost], &new[cost]), chance);
}

static struct evidence judge_costs(const struct diff *diff, const struct block_change *change,
				   double chance)
{
	struct evidence strongest = { FOUND_NOTHING };

	costs_for_each(cost, &change->like_for_like[NEW]) {
		struct evidence evidence;

		if (!(diff->judged_costs & change->like_for_like[BASE].known & BIT(cost)))
			continue;
		evidence = judge_cost(diff, change, cost, chance);
		if (evidence.finding > strongest.finding ||
		    (evidence.finding == strongest.finding &&
		     fabs(evidence.percent) > fabs(strongest.percent)))
			strongest = evidence;
	}
	return strongest;
}

void diff_judge(const struct diff *diff, struct block_change *change, size_t blocks_compared)
{
	static const enum verdict of_time[] = { VERDICT_SAME, VERDICT_TOO_FEW, VERDICT_FASTER,
						VERDICT_SLOWER };
	static const enum verdict of_costs[] = { VERDICT_SAME, VERDICT_TOO_FEW, VERDICT_CHEAPER,
						 VERDICT_COSTLIER };
	double chance = FALSE_ALARM_CHANCE / (double)blocks_compared;
	struct evidence costs = judge_costs(diff, change, chance);
	struct evidence time = { FOUND_NOTHING };
	const struct evidence *stronger;

	if (diff->judges_time)
		time = judge_time(diff, change, chance);
	stronger = costs.finding > time.finding ? &costs : &time;
	change->verdict = (stronger == &costs ? of_costs : of_time)[stronger->finding];
	if (stronger->finding > FOUND_DOUBT) {
		change->measure = stronger->measure;
		change->percent = stronger->percent;
	}
}
