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
	struct block_costs *costs =
		block_costs(&calls_of(&graph->blocks, 0, event->name)->totals.costs);

	costs_add(&costs->self, event->costs);
	costs_add(&costs->total, event->costs);
	costs_add(&block_costs(&graph->all.costs)->self, event->costs);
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
	costs_add(&block_costs(&edge->totals.costs)->total, event->costs);
	costs_add(&block_costs(&caller->totals.costs)->total, event->costs);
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
	map_for_each(slot, map) {
		struct block_costs *costs = ((struct calls *)slot->value)->totals.costs;

		if (!costs)
			continue;
		costs_for_each(i, whole)
			costs->total.value[i] = min(costs->total.value[i], whole->value[i]);
	}
}

void call_graph_finish(struct call_graph *graph)
{
	if (graph->has_times || !graph->all.costs)
		return;
	cap_costs(&graph->blocks, &graph->all.costs->self);
	cap_costs(&graph->edges, &graph->all.costs->self);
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
