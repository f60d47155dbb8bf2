// SPDX-License-Identifier: MIT
/* Costs by name: of a profile's functions, or of a recording's blocks. */
#include "analyze/call_graph.h"
#include "report/table/cells.h"
#include "report/view.h"

struct costs_view {
	struct view_run run;
	struct call_graph graph;
};

static const struct column cost_columns[] = {
	{ "name", "name", COLUMN_TEXT },
	{ "calls", "calls", COLUMN_COUNT, 2 },
	{ "self_costs", "self", COLUMN_COSTS },
	{ "costs", NULL, COLUMN_COSTS },
	{ 0 },
};

static const struct column total_column = { "total_costs", NULL, COLUMN_COSTS };

static void on_span_end(struct observer *self, const struct span *span)
{
	struct costs_view *view = view_state(self, struct costs_view);

	span = selection_clip(view->run.selection, span);
	if (span && span->costs.known)
		call_graph_add_span(&view->graph, span);
}

static void on_event(struct observer *self, const struct event *event)
{
	call_graph_add_event(&view_state(self, struct costs_view)->graph, event);
}

static int costs_finish(struct view_run *run)
{
	struct call_graph *graph = &container_of(run, struct costs_view, run)->graph;
	/* Cachegrind knows nothing of calls, nor therefore of inclusive costs. */
	bool has_calls = graph->has_times || graph->edges.count;

	call_graph_finish(graph);
	selection_warn_of_profile(run->selection, run->trace);
	map_for_each(slot, &graph->blocks) {
		const struct calls *block = slot->value;
		const struct block_costs *costs = block->totals.costs;
		struct cell cells[] = {
			cell_name(run->trace, block->name),
			cell_int_if(has_calls,
				    (s64)min(block->count + block->recursive, (u64)S64_MAX)),
			cell_self_costs(costs),
			has_calls ? cell_total_costs(costs) : CELL_UNKNOWN,
		};

		if (self_costs_of(costs)->known &&
		    selection_has_name(run->selection, trace_text(run->trace, block->name)))
			table_row(run->table, cells);
	}
	table_summary(run->table, &total_column, cell_self_costs(graph->all.costs));
	return 0;
}

static void costs_release(struct view_run *run)
{
	call_graph_release(&container_of(run, struct costs_view, run)->graph);
}

static bool trace_has_costs(const struct trace *trace)
{
	return trace->cost_column_count > 0;
}

static const struct view costs_view = {
	.name = "costs",
	.summary = "cache misses and other costs by function or block; for callgrind files too",
	.columns = cost_columns,
	.order = "self_costs,name",
	.state_size = sizeof(struct costs_view),
	.observer = { .span_end = on_span_end, .event = on_event },
	.single_pass = true,
	.has_data = trace_has_costs,
	.empty = "the capture has no costs; record with --cache or --perf-events",
	.finish = costs_finish,
	.release = costs_release,
};
REGISTER(views, costs_view);
