// SPDX-License-Identifier: MIT
/* A diff's tables: every block, or the two histograms of one. */
#include <math.h>

#include "analyze/stats/histogram.h"
#include "base/units.h"
#include "report/diff/diff.h"

/* Beyond this ratio of slowest to fastest, even buckets would put nearly all in the first. */
#define LINEAR_RANGE_MAX 20
#define NAMES_IN_NOTE 5

static const struct {
	const char *key, *words;
	const char *undecided; /* why, since all such verdicts have one key */
} verdicts[] = {
	[VERDICT_SAME] = { "same", "same" },
	[VERDICT_SLOWER] = { "slower", "SLOWER" },
	[VERDICT_FASTER] = { "faster", "faster" },
	[VERDICT_COSTLIER] = { "costlier", "COSTLIER" },
	[VERDICT_CHEAPER] = { "cheaper", "cheaper" },
	[VERDICT_TOO_FEW] = { "too_few", "too few", "few_spans" },
	[VERDICT_NOISY] = { "too_few", "noisy", "noisy" },
	[VERDICT_UNKNOWN] = { "too_few", "unknown", "unknown_running" },
	[VERDICT_ADDED] = { "added", "added" },
	[VERDICT_REMOVED] = { "removed", "removed" },
};

static const struct column block_change_columns[] = {
	{ "name", "block", COLUMN_TEXT },
	{ "verdict", NULL, COLUMN_TEXT },
	{ NULL, "verdict", COLUMN_TEXT },
	{ "regression", NULL, COLUMN_BOOL },
	{ "measure", NULL, COLUMN_TEXT },
	{ "undecided", NULL, COLUMN_TEXT },
	{ "base_count", "base count", COLUMN_COUNT, 5 },
	{ "new_count", "count", COLUMN_COUNT, 2 },
	{ "count_change_percent", NULL, COLUMN_CHANGE },
	{ "count_changed", NULL, COLUMN_BOOL },
	{ "base_p50_ns", "base p50", COLUMN_DURATION, 1 },
	{ "new_p50_ns", "new p50", COLUMN_DURATION, 1 },
	{ "p50_change_percent", "Δ p50", COLUMN_CHANGE },
	{ "base_p95_ns", NULL, COLUMN_DURATION },
	{ "new_p95_ns", NULL, COLUMN_DURATION },
	{ "p95_change_percent", "Δ p95", COLUMN_CHANGE, 6 },
	{ "base_p99_ns", NULL, COLUMN_DURATION },
	{ "new_p99_ns", NULL, COLUMN_DURATION },
	{ "p99_change_percent", "Δ p99", COLUMN_CHANGE, 3 },
	{ "base_p999_ns", NULL, COLUMN_DURATION },
	{ "new_p999_ns", NULL, COLUMN_DURATION },
	{ "p999_change_percent", NULL, COLUMN_CHANGE },
	{ "base_mean_ns", NULL, COLUMN_DURATION },
	{ "new_mean_ns", NULL, COLUMN_DURATION },
	{ "mean_change_percent", "Δ mean", COLUMN_CHANGE, 2 },
	{ "base_running_p50_ns", NULL, COLUMN_DURATION },
	{ "new_running_p50_ns", NULL, COLUMN_DURATION },
	{ "running_p50_change_percent", NULL, COLUMN_CHANGE },
	{ "base_running_mean_ns", NULL, COLUMN_DURATION },
	{ "new_running_mean_ns", NULL, COLUMN_DURATION },
	{ "running_mean_change_percent", NULL, COLUMN_CHANGE },
	{ NULL, "Δ running", COLUMN_CHANGE },
	{ "base_total_ns", NULL, COLUMN_DURATION },
	{ "new_total_ns", "total", COLUMN_DURATION, 4 },
	{ "total_change_percent", "Δ total", COLUMN_CHANGE, 4 },
	{ "base_self_ns", NULL, COLUMN_DURATION },
	{ "new_self_ns", NULL, COLUMN_DURATION },
	{ "self_change_percent", "Δ self", COLUMN_CHANGE, 7 },
	{ "base_costs", NULL, COLUMN_COSTS },
	{ "new_costs", "costs", COLUMN_COSTS, 1 },
	{ "cost_change_percent", "Δ costs", COLUMN_COST_CHANGES, 1 },
	{ "histogram_edges_ns", NULL, COLUMN_NUMBERS },
	{ "base_histogram", NULL, COLUMN_NUMBERS },
	{ "new_histogram", NULL, COLUMN_NUMBERS },
	{ "functions", NULL, COLUMN_NAMES },
	{ "function_states", NULL, COLUMN_NAMES },
	{ "function_growth_ns", NULL, COLUMN_NUMBERS },
	{ NULL, "functions", COLUMN_STACK },
	{ "line_cost", NULL, COLUMN_TEXT },
	{ "line_functions", NULL, COLUMN_NAMES },
	{ "line_files", NULL, COLUMN_NAMES },
	{ "line_numbers", NULL, COLUMN_NUMBERS },
	{ "line_growth", NULL, COLUMN_NUMBERS },
	{ "line_growth_percent", NULL, COLUMN_NUMBERS },
	{ NULL, "lines", COLUMN_STACK },
	{ 0 },
};

/* TIME_UNKNOWN where a run cannot say. */
struct figures {
	s64 count, p50_ns, p95_ns, p99_ns, p999_ns, mean_ns, total_ns, self_ns;
	s64 running_p50_ns, running_mean_ns;
};

static struct figures figures_of(const struct diff *diff, const struct block_change *change,
				 enum side side)
{
	struct block_stats *block = change->blocks[side];
	struct block_moments *moments = diff_moments(diff, change, side);
	struct distribution none = { 0 }, *durations = block ? &block->durations : &none;
	bool has_spans = block && totals_calls(&block->totals);

	return (struct figures){
		.count = has_spans ? (s64)durations->count : TIME_UNKNOWN,
		.p50_ns = distribution_percentile(durations, 50),
		.p95_ns = distribution_percentile(durations, 95),
		.p99_ns = distribution_percentile(durations, 99),
		.p999_ns = distribution_percentile(durations, 99.9),
		.running_p50_ns =
			distribution_percentile(moments ? &moments->running_times : &none, 50),
		.running_mean_ns = moments && moments->running.count ?
					   llround(moments->running.mean) :
					   TIME_UNKNOWN,
		.mean_ns = block && durations->count ? block->complete_ns / (s64)durations->count :
						       TIME_UNKNOWN,
		.total_ns = has_spans ? times_total(&block->totals.times) : TIME_UNKNOWN,
		.self_ns = has_spans ? times_total(&block->totals.self_times) : TIME_UNKNOWN,
	};
}

static struct cell cell_time_change(s64 base_ns, s64 new_ns)
{
	if (base_ns == TIME_UNKNOWN || new_ns == TIME_UNKNOWN)
		return CELL_UNKNOWN;
	return cell_change((double)base_ns, (double)new_ns);
}

#define COMPARED_CELLS(base_ns, new_ns) \
	cell_int(base_ns), cell_int(new_ns), cell_time_change(base_ns, new_ns)

/* Both on the same edges; with no buckets if neither run has a complete span. */
static void make_histograms(const struct diff *diff, const struct block_change *change,
			    struct histogram histograms[SIDE_COUNT])
{
	s64 low = S64_MAX, high = 0;

	histograms[BASE] = histograms[NEW] = (struct histogram){ 0 };
	for (enum side side = BASE; side < SIDE_COUNT; side++) {
		if (change->blocks[side] && change->blocks[side]->durations.count) {
			low = min(low, change->blocks[side]->durations.min);
			high = max(high, change->blocks[side]->durations.max);
		}
	}
	for (enum side side = BASE; side < SIDE_COUNT && low <= high; side++) {
		histogram_init(&histograms[side], low, high, diff->options.buckets,
			       diff->options.logarithmic || high / LINEAR_RANGE_MAX > low);
		if (change->blocks[side])
			histogram_fill(&histograms[side], &change->blocks[side]->durations);
	}
}

/* The functions of a slower block, as lists for programs and as lines for people. */
struct function_lists {
	size_t count;
	str_id names[DIFF_FUNCTIONS_MAX], states[DIFF_FUNCTIONS_MAX], lines[DIFF_FUNCTIONS_MAX];
	s64 growth_ns[DIFF_FUNCTIONS_MAX];
};

static struct function_lists list_functions(struct trace *trace, const struct block_change *change)
{
	struct function_lists lists = { change->functions.count };
	struct buf line = { 0 };

	for (size_t i = 0; i < lists.count; i++) {
		const struct function_growth *growth = &change->functions.items[i];
		const char *state =
			thread_state_name(growth->is_wait ? STATE_BLOCKED : STATE_RUNNING);
		struct site site = trace_site(trace, growth->function);

		line.len = 0;
		buf_printf(&line, "+%s a span %s in %s", format_duration(growth->ns).text, state,
			   trace_string(trace, site.function));
		if (site.file)
			buf_printf(&line, " (%s)", basename(trace_string(trace, site.file)));
		lists.names[i] = site.function;
		lists.states[i] = trace_intern(trace, text_of(state));
		lists.lines[i] = trace_intern(trace, buf_text(&line));
		lists.growth_ns[i] = growth->ns;
	}
	buf_release(&line);
	return lists;
}

/* Likewise the lines behind a cost that rose. */
struct line_lists {
	size_t count;
	str_id functions[DIFF_LINES_MAX], files[DIFF_LINES_MAX], words[DIFF_LINES_MAX];
	s64 numbers[DIFF_LINES_MAX], growth[DIFF_LINES_MAX], percent[DIFF_LINES_MAX];
};

static struct line_lists list_lines(const struct diff *diff, const struct block_change *change)
{
	struct line_lists lists = { change->lines.count };
	struct buf words = { 0 };

	for (size_t i = 0; i < lists.count; i++) {
		const struct line_growth *line = &change->lines.items[i];
		struct site site = trace_site(diff->trace, line->site);

		words.len = 0;
		line_growth_put(&words, diff, change, line);
		lists.words[i] = trace_intern(diff->trace, buf_text(&words));
		lists.functions[i] = site.function;
		lists.files[i] = site.file;
		lists.numbers[i] = site.line ? (s64)site.line : TIME_UNKNOWN;
		lists.growth[i] = line->growth;
		lists.percent[i] = llround(min(line->percent, 100));
	}
	buf_release(&words);
	return lists;
}

void block_change_put_name(struct buf *out, const struct diff *diff,
			   const struct block_change *change)
{
	if (change->name == WHOLE_RUN)
		buf_put_string(out, WHOLE_RUN_WORDS);
	else
		buf_printf(out, "\"%s\"", trace_string(diff->trace, change->name));
}

/* For a program, the whole run has no name that a block could have too. */
static struct cell cell_block_name(const struct table *table, const struct block_change *change)
{
	const struct renderer *renderer = table->options.renderer;

	if (change->name != WHOLE_RUN || renderer == &json_renderer || renderer == &csv_renderer)
		return cell_name(table->trace, change->name);
	return cell_text(text_of("(" WHOLE_RUN_WORDS ")"));
}

static struct cell cell_names_if_any(const str_id *names, size_t count)
{
	return count ? cell_names(names, count) : CELL_UNKNOWN;
}

static struct cell cell_calls_change(const struct block_change *change)
{
	if (!change->blocks[BASE] || !change->blocks[NEW] ||
	    !totals_calls(&change->blocks[BASE]->totals))
		return CELL_UNKNOWN;
	return cell_change((double)totals_calls(&change->blocks[BASE]->totals),
			   (double)totals_calls(&change->blocks[NEW]->totals));
}

/* A call that is as quick as before is no comfort if there are ten times as many. */
static struct cell cell_verdict_words(const struct block_change *change, struct buf *words)
{
	double percent = cell_calls_change(change).real;

	buf_put_string(words, verdicts[change->verdict].words);
	if (change->calls_changed)
		buf_printf(words, ", calls %+.*f%%", fabs(percent) < 10, percent);
	return cell_buf(words);
}

static void add_change_row(const struct diff *diff, struct table *table,
			   const struct block_change *change,
			   const struct histogram histograms[SIDE_COUNT])
{
	struct figures base = figures_of(diff, change, BASE), new = figures_of(diff, change, NEW);
	struct buf words = { 0 };
	struct function_lists functions = list_functions(table->trace, change);
	struct line_lists lines = list_lines(diff, change);
	size_t buckets = histograms[NEW].count;
	struct cell cells[] = {
		cell_block_name(table, change),
		cell_text(text_of(verdicts[change->verdict].key)),
		cell_verdict_words(change, &words),
		cell_int(is_regression(change)),
		cell_text(text_of(change->measure)),
		cell_text(text_of(verdicts[change->verdict].undecided)),
		cell_int(base.count),
		cell_int(new.count),
		cell_calls_change(change),
		cell_int(change->calls_changed),
		COMPARED_CELLS(base.p50_ns, new.p50_ns),
		COMPARED_CELLS(base.p95_ns, new.p95_ns),
		COMPARED_CELLS(base.p99_ns, new.p99_ns),
		COMPARED_CELLS(base.p999_ns, new.p999_ns),
		COMPARED_CELLS(base.mean_ns, new.mean_ns),
		COMPARED_CELLS(base.running_p50_ns, new.running_p50_ns),
		COMPARED_CELLS(base.running_mean_ns, new.running_mean_ns),
		diff->judges_running ? cell_time_change(base.running_mean_ns, new.running_mean_ns) :
				       CELL_UNKNOWN,
		COMPARED_CELLS(base.total_ns, new.total_ns),
		COMPARED_CELLS(base.self_ns, new.self_ns),
		cell_costs(&change->costs[BASE]),
		cell_costs(&change->costs[NEW]),
		cell_costs(change->like_for_like),
		cell_numbers(histograms[NEW].edges, buckets ? buckets + 1 : 0),
		cell_numbers(histograms[BASE].counts, buckets),
		cell_numbers(histograms[NEW].counts, buckets),
		cell_names_if_any(functions.names, functions.count),
		cell_names_if_any(functions.states, functions.count),
		cell_numbers(functions.growth_ns, functions.count),
		cell_names_if_any(functions.lines, functions.count),
		cell_name(table->trace, lines.count ? change->line_cost : 0),
		cell_names_if_any(lines.functions, lines.count),
		cell_names_if_any(lines.files, lines.count),
		cell_numbers(lines.numbers, lines.count),
		cell_numbers(lines.growth, lines.count),
		cell_numbers(lines.percent, lines.count),
		cell_names_if_any(lines.words, lines.count),
	};

	table_row(table, cells);
	buf_release(&words);
}

static const struct column histogram_columns[] = {
	{ "name", "block", COLUMN_TEXT, 2 },
	{ "from_ns", "from", COLUMN_DURATION },
	{ "to_ns", "to", COLUMN_DURATION },
	{ "base_count", NULL, COLUMN_COUNT },
	{ "new_count", NULL, COLUMN_COUNT },
	{ "base_percent", "base", COLUMN_PERCENT },
	{ "new_percent", "new", COLUMN_PERCENT },
	{ NULL, "░ base  █ new  ▒ both", COLUMN_BAR },
	{ 0 },
};

/* Shares, not counts, so that runs of different lengths can be laid over each other. */
static void add_histogram_rows(const struct diff *diff, struct table *table,
			       const struct block_change *change,
			       const struct histogram histograms[SIDE_COUNT])
{
	for (size_t i = 0; i < histograms[NEW].count; i++) {
		s64 base = histograms[BASE].counts[i], new = histograms[NEW].counts[i];
		struct cell base_share = cell_percent(base, figures_of(diff, change, BASE).count);
		struct cell new_share = cell_percent(new, figures_of(diff, change, NEW).count);
		struct cell cells[] = {
			cell_name(table->trace, change->name),
			cell_int(histograms[NEW].edges[i]),
			cell_int(histograms[NEW].edges[i + 1]),
			cell_int(base),
			cell_int(new),
			base_share,
			new_share,
			{ .known = true, .bar = { new_share.real, base_share.real } },
		};

		table_row(table, cells);
	}
}

static void note_blocks(const struct diff *diff, struct table *table, enum verdict verdict,
			const char *problem, const char *advice)
{
	struct buf names = { 0 };
	size_t count = 0;

	vec_for_each(change, &diff->changes) {
		if (change->verdict != verdict || change->name == WHOLE_RUN ||
		    count++ >= NAMES_IN_NOTE)
			continue;
		buf_put_string(&names, names.len ? ", " : "");
		block_change_put_name(&names, diff, change);
	}
	if (count > NAMES_IN_NOTE)
		buf_printf(&names, " and %zu more", count - NAMES_IN_NOTE);
	if (count)
		table_note(table, "%s in %s; %s", problem, buf_string(&names), advice);
	buf_release(&names);
}

static void note_unnamed_functions(const struct diff *diff, struct table *table)
{
	size_t unnamed = 0;

	vec_for_each(change, &diff->changes)
		unnamed += change->verdict == VERDICT_SLOWER && !change->functions.count;
	if (unnamed && diff_has_stacks(diff, BASE) != diff_has_stacks(diff, NEW))
		table_note(table, "only one of the runs has stacks, so no function is named");
	else if (unnamed && diff_has_stacks(diff, NEW))
		table_note(
			table,
			"in %zu of the slower blocks, no function's time grew by more than chance",
			unnamed);
}

static void note_unnamed_lines(const struct diff *diff, struct table *table)
{
	size_t costlier = 0, unsampled = 0, spread = 0;

	vec_for_each(change, &diff->changes) {
		if (change->verdict != VERDICT_COSTLIER)
			continue;
		costlier++;
		unsampled += !change->line_cost;
		spread += change->line_cost && !change->lines.count;
	}
	if (costlier && diff_has_lines(diff, BASE) != diff_has_lines(diff, NEW))
		table_note(table, "only one of the runs has costs by line, so no line is named");
	else if (unsampled && diff_has_lines(diff, NEW))
		table_note(
			table,
			"in %zu of the costlier blocks, the costs that rose are not known by line",
			unsampled);
	if (spread)
		table_note(
			table,
			"in %zu of the costlier blocks, no function clearly has a tenth of the rise",
			spread);
}

static void note_undecided(const struct diff *diff, struct table *table)
{
	bool can_judge_running = !diff->judges_running && trace_has(diff->trace, EVENT_SWITCH) &&
				 trace_has(diff->runs[BASE].trace, EVENT_SWITCH);

	note_blocks(diff, table, VERDICT_TOO_FEW, "too few spans to tell a change from noise",
		    "record for longer");
	vec_for_each(change, &diff->changes)
		if (change->name == WHOLE_RUN && change->verdict == VERDICT_TOO_FEW)
			table_note(
				table,
				"one count for each run cannot tell a change from noise; mark a block that repeats, or record with --cache=sim");
	note_blocks(diff, table, VERDICT_UNKNOWN, "the running time is unknown",
		    "such spans change threads, overlap or lack events, so use --judge time");
	note_blocks(diff, table, VERDICT_NOISY,
		    "the spans vary too much to tell a change from noise",
		    can_judge_running ? "--judge running leaves out their waits" :
					"narrow the runs to like work, or record for longer");
}

static void note_measures(const struct diff *diff, struct table *table)
{
	size_t recounted = 0;

	vec_for_each(change, &diff->changes)
		recounted += change->calls_changed;
	if (recounted)
		table_note(
			table,
			"a verdict is about one call; where the number of calls changed, compare the totals too");
	if (!diff->judges_time)
		table_note(table, "the verdicts rest on %s alone",
			   !diff->judges_running ? "costs" :
			   diff->judged_costs	 ? "running time and costs" :
						   "running time");
}

static void summarise(const struct diff *diff, struct table *table)
{
	static const struct column figures[] = {
		{ "regressions", "regressions", COLUMN_COUNT },
		{ "threshold_percent", "threshold", COLUMN_PERCENT },
		{ "base", NULL, COLUMN_TEXT },
		{ "new", NULL, COLUMN_TEXT },
		{ "base_lost_events", NULL, COLUMN_COUNT },
	};
	struct cell cells[] = {
		cell_int(0),
		cell_real(diff->options.threshold_percent),
		cell_text(text_of(diff->runs[BASE].trace->name)),
		cell_text(text_of(diff->trace->name)),
		lost_events_cell(diff->runs[BASE].trace),
	};

	vec_for_each(change, &diff->changes)
		cells[0].integer += is_regression(change);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_summary(table, &figures[i], cells[i]);
	note_undecided(diff, table);
	note_unnamed_functions(diff, table);
	note_unnamed_lines(diff, table);
	note_measures(diff, table);
}

int diff_print(struct diff *diff, const struct table_options *options, struct error *err)
{
	static const struct table_schema all = { "diff", block_change_columns,
						 "regression,new_total_ns,new_costs,name" };
	static const struct table_schema one = { "diff-histogram", histogram_columns };
	const char *block = diff->options.block;
	struct histogram histograms[SIDE_COUNT];
	struct table *table;
	int ret = table_open(block ? &one : &all, options, diff->trace, &table, err);

	if (ret < 0)
		return ret;
	vec_for_each(change, &diff->changes) {
		if (block && !name_matches(block, trace_text(diff->trace, change->name)))
			continue;
		make_histograms(diff, change, histograms);
		if (block)
			add_histogram_rows(diff, table, change, histograms);
		else
			add_change_row(diff, table, change, histograms);
	}
	if (!block)
		summarise(diff, table);
	ret = table_end(table,
			block ? "neither run has such a block" : "neither run has any blocks");
	table_close(table);
	return ret;
}
