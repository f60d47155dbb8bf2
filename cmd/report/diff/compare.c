// SPDX-License-Identifier: MIT
/* Pairs the blocks and the costs of two runs, by name. */
#include "analyze/stats/histogram.h"
#include "report/diff/diff.h"

static bool has_true_times(const struct run_stats *run)
{
	return !trace_meta(run->trace, META_DISTORTED) &&
	       !trace_has(run->trace, EVENT_PROFILE_SELF);
}

/* Returns a bit for each of the new run's costs that the base has too. */
static u32 match_costs(struct diff *diff)
{
	u32 shared = 0;

	for (u32 i = 0; i < diff->trace->cost_column_count; i++) {
		struct text name = trace_text(diff->trace, diff->trace->cost_columns[i].name);

		diff->base_costs[i] = cost_column_find(diff->runs[BASE].trace, name);
		if (diff->base_costs[i] >= 0)
			shared |= BIT(i);
	}
	return shared;
}

static int choose_measures(struct diff *diff, struct error *err)
{
	u32 shared = match_costs(diff);

	if (!diff->options.judge) {
		diff->judges_time =
			has_true_times(&diff->runs[BASE]) && has_true_times(&diff->runs[NEW]);
		diff->judged_costs = shared;
	}
	for (struct text rest = text_of(diff->options.judge); rest.len;) {
		struct text name = text_trim(text_take_until(&rest, ','));
		int cost = cost_column_find(diff->trace, name);

		if (text_is(name, "time"))
			diff->judges_time = true;
		else if (text_is(name, "running"))
			diff->judges_running = true;
		else if (text_is(name, "costs") && shared)
			diff->judged_costs = shared;
		else if (cost >= 0 && (shared & BIT(cost)))
			diff->judged_costs |= BIT(cost);
		else
			return error_set(err, -ENOENT,
					 "cannot judge \"%.*s\": it is not in both runs",
					 TEXT_ARGS(name));
	}
	for (enum side side = BASE; side < SIDE_COUNT && diff->judges_running; side++) {
		if (trace_has(diff->runs[side].trace, EVENT_SWITCH))
			continue;
		error_describe(err, -ENOENT, "cannot judge \"running\": %s has no scheduler events",
			       diff->runs[side].trace->name);
		return error_hint(err, "record with ftrace: see \"tracemark doctor\"");
	}
	if (diff->judges_time || diff->judges_running || diff->judged_costs)
		return 0;
	error_describe(err, -EINVAL, "the runs share no costs, and one has no true times");
	return error_hint(err, "record both in the same way");
}

/* A profile's functions have self costs alone. */
static struct costs costs_of(const struct trace *trace, const struct block_stats *block)
{
	const struct block_costs *sums = block ? block->totals.costs : NULL;
	struct costs costs = *total_costs_of(sums);

	if (!costs.known)
		costs = *self_costs_of(sums);
	costs_derive(trace, &costs);
	return costs;
}

static double calls_of(const struct block_stats *block)
{
	return (double)max(totals_calls(&block->totals), 1);
}

static void pair_costs(const struct diff *diff, struct block_change *change)
{
	struct costs base = costs_of(diff->runs[BASE].trace, change->blocks[BASE]);
	double scale;

	for (u32 i = 0; i < diff->trace->cost_column_count; i++) {
		int from = diff->base_costs[i];

		if (from >= 0 && (base.known & BIT(from))) {
			change->costs[BASE].value[i] = base.value[from];
			change->costs[BASE].known |= BIT(i);
		}
	}
	change->costs[NEW] = costs_of(diff->trace, change->blocks[NEW]);
	if (!change->blocks[BASE] || !change->blocks[NEW])
		return;
	/* Scaling the one with more calls down cannot overflow. */
	scale = calls_of(change->blocks[NEW]) / calls_of(change->blocks[BASE]);
	for (enum side side = BASE; side < SIDE_COUNT; side++) {
		struct costs *costs = &change->like_for_like[side];
		double factor = side == BASE ? scale : 1 / scale;

		*costs = change->costs[side];
		costs_for_each(i, costs) {
			if (factor < 1)
				costs->value[i] = (u64)((double)costs->value[i] * factor + 0.5);
		}
	}
}

static void add_change(struct diff *diff, str_id name, struct block_stats *base,
		       struct block_stats *new)
{
	struct block_change change = { name, { base, new } };

	if (!base || !new)
		change.verdict = base ? VERDICT_REMOVED : VERDICT_ADDED;
	pair_costs(diff, &change);
	vec_push(&diff->changes, change);
}

/* An imported profile is compared by function. */
static bool is_recording_without_blocks(const struct run_stats *run)
{
	return run->whole.totals.costs && (!trace_has(run->trace, EVENT_PROFILE_SELF) ||
					   trace_meta(run->trace, META_DISTORTED));
}

static int check_selection(const struct report *report, struct trace *trace, struct error *err)
{
	if (!selection_is_by_thread_or_time(&report->selection) ||
	    !trace_has(trace, EVENT_PROFILE_SELF) || !trace_meta(trace, META_DISTORTED)) {
		selection_warn_of_profile(&report->selection, trace);
		return 0;
	}
	error_describe(err, -EINVAL, "%s has no blocks, so its costs have no thread or time",
		       trace->name);
	return error_hint(err, "leave out --thread, --pid, --since, --until and --frame");
}

/* Returns how many blocks both runs have. */
static size_t pair_blocks(struct diff *diff)
{
	const struct run_stats *base = &diff->runs[BASE], *new = &diff->runs[NEW];
	bool as_wholes = is_recording_without_blocks(base) && is_recording_without_blocks(new);
	size_t pairs = as_wholes;

	/* In place of its functions, of which a new one would be merely "added". */
	if (as_wholes)
		add_change(diff, WHOLE_RUN, &diff->runs[BASE].whole, &diff->runs[NEW].whole);
	vec_for_each(block, &base->blocks.by_name) {
		str_id name;

		if (!*block || (as_wholes && !totals_calls(&(*block)->totals)))
			continue;
		name = trace_intern(new->trace, trace_text(base->trace, (*block)->name));
		add_change(diff, name, *block, block_set_find(&new->blocks, name));
		pairs += vec_last(&diff->changes).blocks[NEW] != NULL;
	}
	vec_for_each(block, &new->blocks.by_name) {
		str_id in_base;

		if (!*block || (as_wholes && !totals_calls(&(*block)->totals)))
			continue;
		in_base =
			strtab_find(&base->trace->strings, trace_text(new->trace, (*block)->name));
		if (!block_set_find(&base->blocks, in_base))
			add_change(diff, (*block)->name, NULL, *block);
	}
	return pairs;
}

static void adopt_base_warnings(struct diff *diff)
{
	const struct trace *base = diff->runs[BASE].trace;

	vec_for_each(note, &base->notes) {
		if (note->is_warning)
			trace_warn(diff->trace, "in the base: %s", trace_string(base, note->text));
	}
}

int diff_compare(struct diff *diff, const struct report *base, const struct report *new,
		 const struct diff_options *options, struct error *err)
{
	int ret = histogram_check_buckets(options->buckets, err);
	size_t pairs;

	diff->options = *options;
	diff->trace = capture_trace(new->capture);
	if (ret == 0)
		ret = run_stats_collect(&diff->runs[BASE], base, err);
	if (ret == 0)
		ret = run_stats_collect(&diff->runs[NEW], new, err);
	if (ret == 0)
		ret = check_selection(base, diff->runs[BASE].trace, err) ?:
			      check_selection(new, diff->trace, err);
	if (ret == 0)
		ret = choose_measures(diff, err) ?: diff_check_caches(diff, err);
	if (ret < 0)
		return ret;
	adopt_base_warnings(diff);
	pairs = pair_blocks(diff);
	vec_for_each(change, &diff->changes) {
		if (change->blocks[BASE] && change->blocks[NEW])
			diff_judge(diff, change, pairs);
	}
	return diff_find_functions(diff, base, new, err) ?: diff_find_lines(diff, base, new, err);
}

void diff_release(struct diff *diff)
{
	run_stats_release(&diff->runs[BASE]);
	run_stats_release(&diff->runs[NEW]);
	vec_for_each(change, &diff->changes) {
		vec_release(&change->functions);
		vec_release(&change->lines);
	}
	vec_release(&diff->changes);
}
