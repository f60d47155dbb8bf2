// SPDX-License-Identifier: MIT
#include "analyze/call_graph.h"

static struct calls *calls_at(struct map *map, str_id caller, str_id name, u32 line)
{
	struct calls *calls = map_get_or_new(map, (u64)line << 32 | name, caller, sizeof(*calls));

	calls->caller = caller;
	calls->name = name;
	calls->line = line;
	return calls;
}

static struct calls *calls_of(struct map *map, str_id caller, str_id name)
{
	return calls_at(map, caller, name, 0);
}

static void count_calls(struct calls *calls, u64 count, bool recursive)
{
	if (recursive)
		calls->recursive += count;
	else
		calls->count += count;
}

static void add_span(struct calls *calls, const struct span *span)
{
	count_calls(calls, 1, span->path->recursive);
	totals_add(&calls->totals, span, !span->path->recursive);
}

void call_graph_add_span(struct call_graph *graph, const struct span *span)
{
	const struct call_path *parent = span->path->parent;

	graph->has_times = true;
	totals_add(&graph->all, span, false);
	add_span(calls_of(&graph->blocks, 0, span->name), span);
	if (parent)
		add_span(calls_of(&graph->edges, parent->name, span->name), span);
}

static bool is_recursive(const struct call_node *node)
{
	for (const struct call_node *above = node->parent; above && !above->is_block;
	     above = above->parent)
		if (above->function == node->function)
			return true;
	return false;
}

static void add_function(struct calls *calls, const struct call_node *node, bool recursive)
{
	count_calls(calls, node->stack_count, recursive);
	times_add(&calls->totals.self_times, &node->totals.self_times);
	if (!recursive)
		times_add(&calls->totals.times, &node->totals.times);
}

void call_graph_add_function(struct call_graph *graph, const struct call_node *node, str_id name,
			     str_id caller)
{
	bool recursive = is_recursive(node);

	graph->has_times = true;
	add_function(calls_at(&graph->blocks, 0, name, node->line), node, recursive);
	if (!node->parent) {
		times_add(&graph->all.self_times, &node->totals.times);
		return;
	}
	add_function(calls_at(&graph->edges, caller, name, node->parent->line), node, recursive);
	if (node->parent->is_block)
		times_subtract(&calls_of(&graph->blocks, 0, caller)->totals.self_times,
			       &node->totals.times);
}

static void add_profile_self(struct call_graph *graph, const struct event *event)
{
	struct totals *totals = &calls_of(&graph->blocks, 0, event->name)->totals;

	block_costs_add_part(&totals->costs, COSTS_SELF, event->costs);
	block_costs_add_part(&totals->costs, COSTS_TOTAL, event->costs);
	block_costs_add_part(&graph->all.costs, COSTS_SELF, event->costs);
}

static void add_profile_call(struct call_graph *graph, const struct event *event)
{
	struct calls *caller = calls_of(&graph->blocks, 0, event->name);
	struct calls *edge = calls_of(&graph->edges, event->name, event->call.callee);
	bool recursive = event->name == event->call.callee;

	count_calls(calls_of(&graph->blocks, 0, event->call.callee), event->call.count, recursive);
	count_calls(edge, event->call.count, recursive);
	if (recursive || !event->costs)
		return;
	block_costs_add_part(&edge->totals.costs, COSTS_TOTAL, event->costs);
	block_costs_add_part(&caller->totals.costs, COSTS_TOTAL, event->costs);
}

void call_graph_add_event(struct call_graph *graph, const struct event *event)
{
	if (event->kind == EVENT_PROFILE_SELF && event->costs)
		add_profile_self(graph, event);
	else if (event->kind == EVENT_PROFILE_CALL)
		add_profile_call(graph, event);
}

/* A profile counts a cycle of calls once for each time round, which can exceed the whole. */
static void cap_costs(struct map *map, const struct costs *whole)
{
	map_for_each(slot, map)
		block_costs_cap_total(((struct calls *)slot->value)->totals.costs, whole);
}

void call_graph_finish(struct call_graph *graph)
{
	if (graph->has_times || !graph->all.costs)
		return;
	cap_costs(&graph->blocks, self_costs_of(graph->all.costs));
	cap_costs(&graph->edges, self_costs_of(graph->all.costs));
}

static void calls_free(void *value)
{
	struct calls *calls = value;

	totals_release(&calls->totals);
	free(calls);
}

void call_graph_release(struct call_graph *graph)
{
	map_release(&graph->blocks, calls_free);
	map_release(&graph->edges, calls_free);
	totals_release(&graph->all);
}

bool trace_has_calls(const struct trace *trace)
{
	return trace_has_spans(trace) || trace_has(trace, EVENT_PROFILE_SELF);
}
