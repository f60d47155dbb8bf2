// SPDX-License-Identifier: MIT
/*
 * The two views of the call graph: each block with its callers and callees, and groups of
 * blocks.
 */
#include "analyze/call_graph.h"
#include "analyze/qualified_name.h"
#include "report/table/cells.h"
#include "report/view.h"

struct graph_view {
	struct view_run run;
	struct call_graph graph;
};

static void on_span_end(struct observer *self, const struct span *span)
{
	struct graph_view *view = view_state(self, struct graph_view);

	span = selection_clip(view->run.selection, span);
	if (span)
		call_graph_add_span(&view->graph, span);
}

static void on_event(struct observer *self, const struct event *event)
{
	if (!event_has_time(event))
		call_graph_add_event(&view_state(self, struct graph_view)->graph, event);
}

static void graph_release(struct view_run *run)
{
	call_graph_release(&container_of(run, struct graph_view, run)->graph);
}

static bool is_selected(const struct view_run *run, const struct calls *block)
{
	return selection_has_name(run->selection, trace_text(run->trace, block->name));
}

/* A cachegrind profile has costs and no calls. */
static struct cell cell_calls(const struct call_graph *graph, u64 count)
{
	return cell_int_if(graph->has_times || graph->edges.count, (s64)min(count, (u64)S64_MAX));
}

/* Of all self time, or else of the first cost. */
static struct cell cell_share(const struct call_graph *graph, const struct times *times,
			      const struct costs *costs)
{
	const struct costs *all = self_costs_of(graph->all.costs);

	if (graph->has_times)
		return cell_percent(times_total(times), times_total(&graph->all.self_times));
	if (!(costs->known & all->known & BIT(0)) || !all->value[0])
		return CELL_UNKNOWN;
	return cell_real(100.0 * (double)costs->value[0] / (double)all->value[0]);
}

enum relation { RELATION_SELF, RELATION_CALLER, RELATION_CALLEE };

struct link {
	str_id block;
	enum relation relation;
	const struct calls *calls;
};

static const struct column caller_columns[] = {
	{ NULL, "block", COLUMN_TEXT },
	{ "name", NULL, COLUMN_TEXT },
	{ "relation", NULL, COLUMN_TEXT },
	{ "other", NULL, COLUMN_TEXT },
	{ "calls", "calls", COLUMN_COUNT },
	{ "recursive_calls", "recursive", COLUMN_COUNT, 2 },
	{ "total_ns", "total", COLUMN_DURATION },
	{ "percent", "share", COLUMN_PERCENT },
	{ "self_ns", "self", COLUMN_DURATION },
	{ "running_ns", "running", COLUMN_DURATION, 3 },
	{ "self_running_ns", "self running", COLUMN_DURATION, 4 },
	{ "costs", "costs", COLUMN_COSTS, 1 },
	{ "self_costs", "self costs", COLUMN_COSTS, 1 },
	{ 0 },
};

static void add_link_row(struct graph_view *view, const struct link *link, struct text label,
			 str_id other)
{
	static const char *const relations[] = { "self", "caller", "callee" };
	const struct trace *trace = view->run.trace;
	const struct call_graph *graph = &view->graph;
	const struct totals *totals = &link->calls->totals;
	struct cell cells[] = {
		cell_text(label),
		cell_name(trace, link->block),
		cell_text(text_of(relations[link->relation])),
		cell_name(trace, other),
		cell_calls(graph, link->calls->count),
		cell_calls(graph, link->calls->recursive),
		cell_int_if(graph->has_times, times_total(&totals->times)),
		cell_share(graph, &totals->times, total_costs_of(totals->costs)),
		cell_int_if(graph->has_times, times_total(&totals->self_times)),
		cell_state(trace, &totals->times, STATE_RUNNING),
		cell_state(trace, &totals->self_times, STATE_RUNNING),
		cell_total_costs(totals->costs),
		cell_self_costs(totals->costs),
	};

	table_nested_row(view->run.table, cells, link->relation != RELATION_SELF, link->relation);
}

static str_id link_other(const struct link *link)
{
	return link->relation == RELATION_CALLEE ? link->calls->name : link->calls->caller;
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = left, *b = right;

	if (a->block != b->block)
		return compare(a->block, b->block);
	if (a->relation != b->relation)
		return compare(a->relation, b->relation);
	return compare(link_other(a), link_other(b));
}

static int callers_finish(struct view_run *run)
{
	static const char *const arrows[] = { "", "← ", "→ " };
	struct graph_view *view = container_of(run, struct graph_view, run);
	VEC(struct link) links = { 0 };
	struct buf label = { 0 };
	bool selected = false;

	call_graph_finish(&view->graph);
	selection_warn_of_profile(run->selection, run->trace);
	map_for_each(slot, &view->graph.blocks) {
		const struct calls *block = slot->value;

		vec_push(&links, (struct link){ block->name, RELATION_SELF, block });
	}
	map_for_each(slot, &view->graph.edges) {
		const struct calls *edge = slot->value;

		vec_push(&links, (struct link){ edge->name, RELATION_CALLER, edge });
		vec_push(&links, (struct link){ edge->caller, RELATION_CALLEE, edge });
	}
	vec_sort(&links, compare_links);
	vec_for_each(link, &links) {
		str_id other = link_other(link);

		if (link->relation == RELATION_SELF)
			selected = is_selected(run, link->calls);
		if (!selected)
			continue;
		label.len = 0;
		buf_put_string(&label, arrows[link->relation]);
		buf_put_text(&label, trace_text(run->trace, other ? other : link->block));
		add_link_row(view, link, buf_text(&label), other);
	}
	buf_release(&label);
	vec_release(&links);
	return 0;
}

static const struct view callers_view = {
	.name = "callers",
	.summary = "each block with its callers (←) and callees (→), as in gprof",
	.columns = caller_columns,
	.order = "total_ns,costs,name,other",
	.state_size = sizeof(struct graph_view),
	.observer = { .span_end = on_span_end, .event = on_event },
	.single_pass = true,
	.has_data = trace_has_calls,
	.empty = "the capture has no blocks",
	.finish = callers_finish,
	.release = graph_release,
};
REGISTER(views, callers_view);

enum group_kind { GROUP_CLASS, GROUP_METHOD, GROUP_KIND_COUNT };

static const char *const group_kinds[GROUP_KIND_COUNT] = { "class", "method" };

struct block_group {
	u64 blocks, calls;
	struct times self_times;
	struct costs self_costs;
};

static const struct column group_columns[] = {
	{ NULL, "group", COLUMN_TEXT },
	{ "kind", "kind", COLUMN_TEXT },
	{ "name", NULL, COLUMN_TEXT },
	{ "blocks", "blocks", COLUMN_COUNT, 3 },
	{ "calls", "calls", COLUMN_COUNT, 2 },
	{ "self_ns", "self", COLUMN_DURATION },
	{ "percent", "share", COLUMN_PERCENT },
	{ "self_running_ns", "running", COLUMN_DURATION, 2 },
	{ "self_costs", "costs", COLUMN_COSTS, 1 },
	{ 0 },
};

static bool wants_kind(const struct view_run *run, enum group_kind kind)
{
	return !run->options->group_by || !strcmp(run->options->group_by, group_kinds[kind]);
}

static int groups_start(struct view_run *run)
{
	if (wants_kind(run, GROUP_CLASS) || wants_kind(run, GROUP_METHOD))
		return 0;
	return error_set(run->err, ERROR_MISUSE, "groups can be by class or method, not by \"%s\"",
			 run->options->group_by);
}

static void add_group_row(struct graph_view *view, enum group_kind kind, str_id name,
			  const struct block_group *group)
{
	const struct trace *trace = view->run.trace;
	struct cell cells[] = {
		name ? cell_name(trace, name) : cell_text(text_of("(no class)")),
		cell_text(text_of(group_kinds[kind])),
		cell_name(trace, name),
		cell_int((s64)group->blocks),
		cell_calls(&view->graph, group->calls),
		cell_int_if(view->graph.has_times, times_total(&group->self_times)),
		cell_share(&view->graph, &group->self_times, &group->self_costs),
		cell_state(trace, &group->self_times, STATE_RUNNING),
		cell_costs(&group->self_costs),
	};

	table_row(view->run.table, cells);
}

static void add_groups(struct graph_view *view, enum group_kind kind)
{
	struct trace *trace = view->run.trace;
	struct map groups = { 0 };

	map_for_each(slot, &view->graph.blocks) {
		const struct calls *block = slot->value;
		struct qualified_name parts = qualified_name_split(trace_text(trace, block->name));
		struct text name = kind == GROUP_CLASS ? parts.class_name : parts.method;
		struct block_group *group;

		if (!is_selected(&view->run, block))
			continue;
		group = map_get_or_new(&groups, name.ptr ? trace_intern(trace, name) : 0, 0,
				       sizeof(*group));
		group->blocks++;
		group->calls += block->count + block->recursive;
		times_add(&group->self_times, &block->totals.self_times);
		if (block->totals.costs)
			costs_add(&group->self_costs, self_costs_of(block->totals.costs));
	}
	map_for_each(slot, &groups)
		add_group_row(view, kind, (str_id)slot->a, slot->value);
	map_release(&groups, free);
}

static int groups_finish(struct view_run *run)
{
	selection_warn_of_profile(run->selection, run->trace);
	for (enum group_kind kind = 0; kind < GROUP_KIND_COUNT; kind++) {
		if (wants_kind(run, kind))
			add_groups(container_of(run, struct graph_view, run), kind);
	}
	return 0;
}

static const struct view groups_view = {
	.name = "groups",
	.summary = "self time by class, and by method name across classes",
	.columns = group_columns,
	.order = "kind,self_ns,self_costs,name",
	.state_size = sizeof(struct graph_view),
	.observer = { .span_end = on_span_end, .event = on_event },
	.single_pass = true,
	.has_data = trace_has_calls,
	.empty = "the capture has no blocks",
	.start = groups_start,
	.finish = groups_finish,
	.release = graph_release,
};
REGISTER(views, groups_view);
