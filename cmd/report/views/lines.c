// SPDX-License-Identifier: MIT
#include "analyze/line_totals.h"
#include "report/view.h"

struct lines_run {
	struct view_run run;
	struct line_set lines;
	struct line_collector collector;
};

static const struct column columns[] = {
	{ NULL, "line", COLUMN_TEXT },
	{ "function", "function", COLUMN_TEXT },
	{ "block", "block", COLUMN_TEXT },
	{ "file", NULL, COLUMN_TEXT },
	{ "line", NULL, COLUMN_ID },
	{ "object", NULL, COLUMN_TEXT },
	{ "percent", "share", COLUMN_PERCENT },
	{ "running_ns", "running", COLUMN_DURATION },
	{ "samples", "samples", COLUMN_COUNT, 5 },
	{ "self_costs", "costs", COLUMN_COSTS, 1 },
	{ 0 },
};

static int lines_start(struct view_run *run)
{
	struct lines_run *view = container_of(run, struct lines_run, run);

	line_collector_observe(&view->collector, &view->lines, run->observer.model, run->selection,
			       run->options->block);
	return 0;
}

static void add_row(struct lines_run *view, const struct line_totals *line, int measure,
		    const struct buf *place)
{
	const struct trace *trace = view->run.trace;
	struct site site = trace_site(trace, line->site);
	bool sampled = trace_has(trace, EVENT_SAMPLE);
	struct cell cells[] = {
		cell_buf(place),
		cell_name(trace, site.function),
		cell_name(trace, line->block),
		cell_name(trace, site.file),
		cell_int_if(site.line, site.line),
		cell_name(trace, site.object),
		measure < 0 ? CELL_UNKNOWN : cell_real(line_percent(&view->lines, line, measure)),
		cell_int_if(sampled, line->running_ns),
		cell_int_if(sampled, (s64)line->samples),
		cell_costs(&line->costs),
	};

	if (selection_has_name(view->run.selection, trace_text(trace, site.function)))
		table_row(view->run.table, cells);
}

static void summarise(struct lines_run *view, int measure)
{
	static const struct column figures[] = {
		{ "percent_of", "shares are of", COLUMN_TEXT },
		{ "samples", "samples", COLUMN_COUNT },
		{ "sampled_ns", "sampled time", COLUMN_DURATION },
		{ "total_costs", NULL, COLUMN_COSTS },
	};
	const struct trace *trace = view->run.trace;
	const struct line_totals *all = &view->lines.all;
	bool sampled = trace_has(trace, EVENT_SAMPLE);
	struct cell cells[] = {
		measure < 0 ? CELL_UNKNOWN : cell_text(text_of(measure_name(trace, measure))),
		cell_int_if(sampled, (s64)all->samples),
		cell_int_if(sampled, all->running_ns),
		cell_costs(&all->costs),
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_summary(view->run.table, &figures[i], cells[i]);
	if (line_set_has_estimates(&view->lines, trace))
		table_note(view->run.table, "%s", LINE_ESTIMATES_NOTE);
}

static int lines_finish(struct view_run *run)
{
	struct lines_run *view = container_of(run, struct lines_run, run);
	struct buf place = { 0 };
	int measure;

	line_set_finish(&view->lines, run->trace);
	measure = line_set_main_measure(&view->lines, run->trace);
	map_for_each(slot, &view->lines.by_line) {
		const struct line_totals *line = slot->value;

		place.len = 0;
		site_put_place(&place, run->trace, line->site);
		add_row(view, line, measure, &place);
	}
	buf_release(&place);
	summarise(view, measure);
	return 0;
}

static void lines_release(struct view_run *run)
{
	struct lines_run *view = container_of(run, struct lines_run, run);

	line_collector_release(&view->collector);
	line_set_release(&view->lines);
}

#define LINES_VIEW                                                                                 \
	.name = "lines",                                                                           \
	.summary = "cache misses, other costs and sampled time by source line and block",          \
	.columns = columns, .order = "percent,running_ns,block,function,file,line,object",         \
	.state_size = sizeof(struct lines_run), .has_data = trace_has_lines, .start = lines_start, \
	.finish = lines_finish, .release = lines_release

static const struct view lines_in_block_view = {
	LINES_VIEW,
	.empty = "no sample or cost of a line lies in such a block",
};

static const struct view *lines_variant(const struct view_options *options)
{
	return options->block ? &lines_in_block_view : NULL;
}

static const struct view lines_view = {
	LINES_VIEW,
	.empty = "the capture has no samples, and no costs by line; record with --cache",
	.variant = lines_variant,
};
REGISTER(views, lines_view);
