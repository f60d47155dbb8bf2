// SPDX-License-Identifier: MIT
/* A change counts if it is over the threshold, over the noise floor, and unlikely to be chance. */
#include <math.h>

#include "report/diff/diff.h"

#define SPANS_MIN 5
/* The mean of skewed times is far from normal in small samples. */
#define SPANS_MIN_FOR_MEAN 30
/* Simulated costs have no noise, but a few misses move with the layout of memory. */
#define SIMULATED_COST_FLOOR 1000

/* By weight. */
enum change_kind {
	FOUND_NOTHING,
	FOUND_UNKNOWN,
	FOUND_TOO_FEW,
	FOUND_NOISE,
	FOUND_FALL,
	FOUND_RISE
};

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
		evidence.finding = FOUND_NOISE;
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

/* One run's times, in the two forms that the tests take. */
struct time_sample {
	struct distribution *values;
	const struct moments *moments;
};

static struct evidence judge_times(const struct diff *diff, const char *median_name,
				   const char *mean_name, struct time_sample base,
				   struct time_sample new, double chance)
{
	u64 spans = min(base.values->count, new.values->count);
	struct evidence median, mean;

	if (spans < SPANS_MIN)
		return (struct evidence){ FOUND_TOO_FEW };
	median = weigh_time(diff, median_name, (double)distribution_percentile(base.values, 50),
			    (double)distribution_percentile(new.values, 50),
			    z_of_ranks(base.values, new.values), chance);
	if (spans < SPANS_MIN_FOR_MEAN)
		return median;
	mean = weigh_time(diff, mean_name, base.moments->mean, new.moments->mean,
			  z_of_means(base.moments, new.moments), chance);
	return mean.finding > median.finding ? mean : median;
}

static u64 fewest_spans(const struct block_change *change)
{
	return min(change->blocks[BASE]->durations.count, change->blocks[NEW]->durations.count);
}

static struct evidence judge_time(const struct diff *diff, struct block_change *change,
				  double chance)
{
	const struct run_stats *runs = diff->runs;
	struct block_moments *base = run_stats_moments(&runs[BASE], change->blocks[BASE]->name);
	struct block_moments *new = run_stats_moments(&runs[NEW], change->blocks[NEW]->name);
	struct evidence elapsed = { FOUND_NOTHING }, running = { FOUND_NOTHING };

	if (diff->judges_time)
		elapsed = judge_times(
			diff, "p50", "mean",
			(struct time_sample){ &change->blocks[BASE]->durations, &base->time },
			(struct time_sample){ &change->blocks[NEW]->durations, &new->time },
			chance);
	if (diff->judges_running)
		running = judge_times(diff, "running_p50", "running_mean",
				      (struct time_sample){ &base->running_times, &base->running },
				      (struct time_sample){ &new->running_times, &new->running },
				      chance);
	if (running.finding == FOUND_TOO_FEW && fewest_spans(change) >= SPANS_MIN)
		running.finding = FOUND_UNKNOWN;
	return running.finding > elapsed.finding ? running : elapsed;
}

static struct evidence judge_cost(const struct diff *diff, const struct block_change *change,
				  u32 cost, double chance)
{
	const char *name = trace_string(diff->trace, diff->trace->cost_columns[cost].name);
	const struct moments *base = diff_moments(diff, change, BASE)->costs;
	const struct moments *new = diff_moments(diff, change, NEW)->costs;
	double before = (double)change->like_for_like[BASE].value[cost];
	double after = (double)change->like_for_like[NEW].value[cost];
	int base_cost = diff->base_costs[cost];

	if (cost_is_simulated(diff->trace, cost) &&
	    cost_is_simulated(diff->runs[BASE].trace, (u32)base_cost)) {
		if (fabs(after - before) < SIMULATED_COST_FLOOR)
			return (struct evidence){ FOUND_NOTHING };
		return weigh(diff, name, before, after, copysign(INFINITY, after - before), chance);
	}
	if (!base || !new || min(base[base_cost].count, new[cost].count) < SPANS_MIN)
		return (struct evidence){ FOUND_TOO_FEW, name, percent_change(before, after) };
	return weigh(diff, name, before, after, z_of_means(&base[base_cost], &new[cost]), chance);
}

static struct evidence judge_costs(const struct diff *diff, struct block_change *change,
				   double chance)
{
	struct evidence strongest = { FOUND_NOTHING };

	costs_for_each(cost, &change->like_for_like[NEW]) {
		struct evidence evidence;

		if (!(diff->judged_costs & change->like_for_like[BASE].known & BIT(cost)))
			continue;
		evidence = judge_cost(diff, change, cost, chance);
		if (evidence.percent > diff->options.threshold_percent &&
		    evidence.finding != FOUND_NOISE)
			change->risen_costs |= BIT(cost);
		if (evidence.finding > strongest.finding ||
		    (evidence.finding == strongest.finding &&
		     fabs(evidence.percent) > fabs(strongest.percent)))
			strongest = evidence;
	}
	return strongest;
}

static bool calls_changed(const struct diff *diff, const struct block_change *change)
{
	double before = (double)totals_calls(&change->blocks[BASE]->totals);
	double after = (double)totals_calls(&change->blocks[NEW]->totals);

	return before > 0 && after > 0 &&
	       fabs(percent_change(before, after)) > diff->options.threshold_percent;
}

void diff_judge(const struct diff *diff, struct block_change *change, size_t blocks_compared)
{
	static const enum verdict of_time[] = { VERDICT_SAME,  VERDICT_UNKNOWN, VERDICT_TOO_FEW,
						VERDICT_NOISY, VERDICT_FASTER,	VERDICT_SLOWER };
	static const enum verdict of_costs[] = { VERDICT_SAME,	VERDICT_UNKNOWN, VERDICT_TOO_FEW,
						 VERDICT_NOISY, VERDICT_CHEAPER, VERDICT_COSTLIER };
	double chance = FALSE_ALARM_CHANCE / (double)blocks_compared;
	struct evidence costs = judge_costs(diff, change, chance);
	struct evidence time = change->name == WHOLE_RUN ? (struct evidence){ FOUND_NOTHING } :
							   judge_time(diff, change, chance);
	const struct evidence *stronger = costs.finding > time.finding ? &costs : &time;

	change->verdict = (stronger == &costs ? of_costs : of_time)[stronger->finding];
	if (change->verdict == VERDICT_NOISY && fewest_spans(change) < SPANS_MIN_FOR_MEAN)
		change->verdict = VERDICT_TOO_FEW;
	if (stronger->finding > FOUND_NOISE) {
		change->measure = stronger->measure;
		change->percent = stronger->percent;
	}
	if (!is_regression(change) && change->verdict != VERDICT_TOO_FEW)
		change->risen_costs = 0;
	change->calls_changed = change->verdict != VERDICT_TOO_FEW && calls_changed(diff, change);
}
