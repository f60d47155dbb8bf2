// SPDX-License-Identifier: MIT
#include "analyze/line_totals.h"
#include "report/view.h"

struct lines_run {
	struct view_run run;
	struct line_set lines;
};

static const struct column columns[] = {
	{ "block", "block", COLUMN_TEXT },	{ "function", "function", COLUMN_TEXT },
	{ "file", "file", COLUMN_TEXT },	{ "line", "line", COLUMN_ID },
	{ "self_costs", "self", COLUMN_COSTS }, { 0 },
};

static void on_cost_sample(struct observer *self, const struct cost_sample *sample)
{
	struct lines_run *view = view_state(self, struct lines_run);
	u32 site = stack_own_line(view->run.trace, sample->stack);

	if (selection_has_time(view->run.selection, sample->ts) &&
	    selection_has_thread(view->run.selection, sample->thread))
		costs_add(&line_set_at(&view->lines, sample->span, site)->costs, sample->costs);
}

static int lines_finish(struct view_run *run)
{
	map_for_each(slot, &container_of(run, struct lines_run, run)->lines.by_line) {
		const struct line_totals *totals = slot->value;
		struct site site = trace_site(run->trace, totals->site);
		struct cell cells[] = {
			cell_name(run->trace, totals->block), cell_name(run->trace, site.function),
			cell_name(run->trace, site.file),     cell_int_if(site.line, site.line),
			cell_costs(&totals->costs),
		};

		table_row(run->table, cells);
	}
	return 0;
}

static void lines_release(struct view_run *run)
{
	line_set_release(&container_of(run, struct lines_run, run)->lines);
}

static bool trace_has_lines(const struct trace *trace)
{
	return trace_has(trace, EVENT_COST_SAMPLE);
}

static const struct view lines_view = {
	.name = "lines",
	.summary = "cache misses and other costs by source line, within each block",
	.columns = columns,
	.order = "self_costs,block,function,file,line",
	.state_size = sizeof(struct lines_run),
	.observer = { .cost_sample = on_cost_sample },
	.has_data = trace_has_lines,
	.empty = "the capture has no costs by line; record with --cache",
	.finish = lines_finish,
	.release = lines_release,
};
REGISTER(views, lines_view);
