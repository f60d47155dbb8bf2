// SPDX-License-Identifier: MIT
/* Which source lines account for a cost that rose in a block. */
#include <math.h>

#include "analyze/stack_functions.h"
#include "base/units.h"
#include "report/diff/block_lines.h"
#include "report/diff/diff.h"
#include "report/diff/line_pairs.h"

/* One cost of one block, line by line, as if the base had made as many calls as the new run. */
struct line_comparison {
	const struct diff *diff;
	struct block_change *change;
	const struct line_set *sets[SIDE_COUNT];
	run_line_list lines[SIDE_COUNT];
	double per_sample
		[SIDE_COUNT]; /* how much of the cost a sample stands for; 0 if it is exact */
	double growth; /* of all lines */
	struct map functions; /* struct function_change, by name */
};

struct function_change {
	u32 site; /* of its costliest line in the new run */
	double costliest;
	double costs[SIDE_COUNT];
	double named[SIDE_COUNT]; /* the part in the lines that are named */
	double base_without_lines;
	bool has_named_lines;
};

/* The cost's column in a run, or a negative number if its lines lack it. */
static int column_in(const struct line_comparison *comparison, enum side side, int cost)
{
	int column = side == NEW || cost < 0 ? cost : comparison->diff->base_costs[cost];

	return line_set_has(comparison->sets[side], column) ? column : -ENOENT;
}

static bool both_have(const struct line_comparison *comparison, int cost)
{
	return column_in(comparison, BASE, cost) >= 0 && column_in(comparison, NEW, cost) >= 0;
}

/* That of the verdict, unless it was not sampled: then the one that rose most. */
static int choose_cost(const struct line_comparison *comparison)
{
	const struct block_change *change = comparison->change;
	struct costs risen = { .known = change->risen_costs };
	double most = 0;
	int chosen = -ENOENT;

	costs_for_each(i, &risen) {
		double ratio = (double)change->like_for_like[NEW].value[i] /
			       (double)max(change->like_for_like[BASE].value[i], 1);

		if (!both_have(comparison, (int)i))
			continue;
		if (text_is(text_of(change->measure),
			    measure_name(comparison->diff->trace, (int)i)))
			return (int)i;
		if (ratio > most) {
			most = ratio;
			chosen = (int)i;
		}
	}
	return chosen;
}

/* Of a derived cost, that of its coarsest term. */
static double cost_per_sample(const struct trace *trace, const struct line_set *set, u32 cost)
{
	const struct cost_column *column = &trace->cost_columns[cost];
	struct costs terms = { .known = column->terms ?: BIT(cost) };
	double most = 0;

	if (cost_is_simulated(trace, cost))
		return 0;
	costs_for_each(i, &terms)
		most = max(most, (column->terms ? fabs((double)column->weight[i]) : 1) *
					 (double)set->all.costs.value[i] /
					 (double)max(set->cost_samples[i], 1));
	return most;
}

static void list_lines(struct line_comparison *comparison, enum side side, int cost, double scale)
{
	static const char *const work[LINE_TRAITS - 1] = { "Ir", "Dr", "Dw" };
	const struct trace *trace = comparison->diff->runs[side].trace;
	struct trace *names = comparison->diff->trace;
	int columns[LINE_TRAITS] = { column_in(comparison, side, cost) };

	for (size_t i = 1; i < LINE_TRAITS; i++) {
		int trait = cost_column_find(names, text_of(work[i - 1]));

		columns[i] =
			both_have(comparison, trait) ? column_in(comparison, side, trait) : -ENOENT;
	}
	map_for_each(slot, &comparison->sets[side]->by_line) {
		const struct line_totals *totals = slot->value;
		struct site site = trace_site(trace, totals->site);
		struct run_line line = { .number = site.line, .site = totals->site };

		line.function = trace_intern(names, trace_text(trace, site.function));
		if (site.line)
			line.file =
				trace_intern(names, text_base_name(trace_text(trace, site.file)));
		for (size_t i = 0; i < LINE_TRAITS; i++)
			line.traits[i] = columns[i] < 0 ?
						 0 :
						 scale * (double)line_amount(totals, columns[i]);
		comparison->growth += side == NEW ? run_line_cost(&line) : -run_line_cost(&line);
		vec_push(&comparison->lines[side], line);
	}
	comparison->per_sample[side] =
		scale * cost_per_sample(trace, comparison->sets[side], (u32)columns[0]);
}

static struct function_change *function_of(struct line_comparison *comparison,
					   const struct run_line *line)
{
	return map_get_or_new(&comparison->functions, line->function, 0,
			      sizeof(struct function_change));
}

/* A line of the base counts for the function that it is in now. */
static void add_up_functions(struct line_comparison *comparison)
{
	vec_for_each(line, &comparison->lines[BASE]) {
		struct function_change *function = function_of(comparison, line->partner ?: line);

		function->costs[BASE] += run_line_cost(line);
		function->base_without_lines += line->number ? 0 : run_line_cost(line);
	}
	vec_for_each(line, &comparison->lines[NEW]) {
		struct function_change *function = function_of(comparison, line);

		function->costs[NEW] += run_line_cost(line);
		if (run_line_cost(line) > function->costliest) {
			function->costliest = run_line_cost(line);
			function->site = line->site;
		}
	}
}

/* Whether the growth is a good part of the block's, and more than the luck of sampling. */
static bool stands_out(const struct line_comparison *comparison, double before, double after)
{
	double variance = comparison->per_sample[BASE] * max(before, 0) +
			  comparison->per_sample[NEW] * max(after, 0);

	if (after - before < max(GROWTH_SHARE_MIN * comparison->growth, 1))
		return false;
	return variance <= 0 || chance_of_z((after - before) / sqrt(variance)) <=
					FALSE_ALARM_CHANCE / (double)comparison->lines[NEW].count;
}

static void add_growth(struct line_comparison *comparison, u32 site, double growth, bool is_rest)
{
	vec_push(&comparison->change->lines,
		 (struct line_growth){ site, is_rest, llround(min(growth, (double)S64_MAX / 2)),
				       100 * growth / comparison->growth });
}

/* Costs that only changed lines within a function, or gained them with -g, have not grown. */
static void name_lines(struct line_comparison *comparison)
{
	vec_for_each(line, &comparison->lines[NEW]) {
		struct function_change *function = function_of(comparison, line);
		double before = run_line_cost(line->partner), after = run_line_cost(line);

		if (!line->number || !stands_out(comparison, before, after) ||
		    !stands_out(comparison, function->costs[BASE], function->costs[NEW]) ||
		    function->base_without_lines > function->costs[BASE] / 2)
			continue;
		add_growth(comparison, line->site, after - before, false);
		function->named[BASE] += before;
		function->named[NEW] += after;
		function->has_named_lines = true;
	}
}

static void name_functions(struct line_comparison *comparison)
{
	map_for_each(slot, &comparison->functions) {
		const struct function_change *function = slot->value;
		double before = function->costs[BASE] - function->named[BASE];
		double after = function->costs[NEW] - function->named[NEW];

		if (stands_out(comparison, before, after))
			add_growth(comparison,
				   site_function(comparison->diff->trace, function->site),
				   after - before, function->has_named_lines);
	}
}

static int most_growth_first(const void *left, const void *right)
{
	const struct line_growth *a = left, *b = right;

	return compare(b->growth, a->growth) ?: compare(a->site, b->site);
}

static double calls_in(const struct block_change *change, enum side side)
{
	return (double)max(totals_calls(&change->blocks[side]->totals), 1);
}

static void compare_lines(struct line_comparison *comparison)
{
	struct block_change *change = comparison->change;
	int cost = choose_cost(comparison);

	if (cost < 0)
		return;
	change->line_cost = comparison->diff->trace->cost_columns[cost].name;
	list_lines(comparison, BASE, cost, calls_in(change, NEW) / calls_in(change, BASE));
	list_lines(comparison, NEW, cost, 1);
	if (comparison->growth >= 1) {
		lines_pair(&comparison->lines[BASE], &comparison->lines[NEW]);
		add_up_functions(comparison);
		name_lines(comparison);
		name_functions(comparison);
	}
	vec_sort(&change->lines, most_growth_first);
	change->lines.count = min(change->lines.count, DIFF_LINES_MAX);
	vec_release(&comparison->lines[BASE]);
	vec_release(&comparison->lines[NEW]);
	map_release(&comparison->functions, free);
}

static int collect(const struct diff *diff, const struct report *report, enum side side,
		   struct map *blocks, struct error *err)
{
	vec_for_each(change, &diff->changes)
		if (change->risen_costs)
			block_lines_of(blocks, change->blocks[side]->name);
	return block_lines_collect(blocks, report, err);
}

int diff_find_lines(struct diff *diff, const struct report *base, const struct report *new,
		    struct error *err)
{
	struct map blocks[SIDE_COUNT] = { 0 };
	int ret;

	if (!diff_has_lines(diff, BASE) || !diff_has_lines(diff, NEW))
		return 0;
	ret = collect(diff, base, BASE, &blocks[BASE], err) ?:
		      collect(diff, new, NEW, &blocks[NEW], err);
	vec_for_each(change, &diff->changes) {
		struct line_comparison comparison = { diff, change };

		if (ret < 0 || !change->risen_costs)
			continue;
		for (enum side side = BASE; side < SIDE_COUNT; side++)
			comparison.sets[side] =
				block_lines_of(&blocks[side], change->blocks[side]->name);
		compare_lines(&comparison);
	}
	block_lines_release(&blocks[BASE]);
	block_lines_release(&blocks[NEW]);
	return ret;
}

void line_growth_put(struct buf *out, const struct diff *diff, const struct block_change *change,
		     const struct line_growth *line)
{
	buf_printf(out, "+%s %s in %s", format_count(line->growth).text,
		   trace_string(diff->trace, change->line_cost),
		   line->is_rest ? "other lines of " : "");
	site_put_function_and_place(out, diff->trace, line->site);
	/* Other lines may have become cheaper. */
	if (line->percent > 100)
		buf_put_string(out, ", all of the rise");
	else
		buf_printf(out, ", %.0f%% of the rise", line->percent);
}
