// SPDX-License-Identifier: MIT
/* The call tree: merged by path, or call by call. */
#include "analyze/call_tree.h"
#include "base/alloc.h"
#include "report/table/cells.h"
#include "report/view.h"

#define NO_PATH UINT32_MAX

static bool is_too_small(const struct view_run *run, const struct call_path *path, s64 total_ns)
{
	const struct view_options *options = run->options;

	if (options->max_depth && path->depth >= options->max_depth)
		return true;
	return 100.0 * (double)total_ns <
	       options->min_percent * (double)selection_length(run->selection);
}

static bool name_is_selected(const struct view_run *run, const struct call_path *path)
{
	return selection_has_name(run->selection, trace_text(run->trace, path->name));
}

struct branch {
	u32 first_child, next_sibling;
	bool under_match; /* its name is selected, or that of an ancestor */
	bool shown; /* that, or it leads to such a name */
};

struct tree {
	struct view_run run;
	struct call_tree calls;
	struct branch *branches; /* by path index */
	name_list names;
};

static const struct column tree_columns[] = {
	{ "path", NULL, COLUMN_NAMES },
	{ "name", "block", COLUMN_TEXT },
	{ "depth", NULL, COLUMN_ID },
	{ "count", "count", COLUMN_COUNT },
	{ "incomplete", "partial", COLUMN_COUNT, 2 },
	{ "total_ns", "total", COLUMN_DURATION },
	{ "percent", "share", COLUMN_PERCENT },
	{ "self_ns", "self", COLUMN_DURATION, 2 },
	STATE_COLUMNS(4),
	{ "self_running_ns", NULL, COLUMN_DURATION },
	{ "costs", "costs", COLUMN_COSTS, 2 },
	{ "self_costs", "self costs", COLUMN_COSTS, 2 },
	{ 0 },
};

static void merge_span(struct observer *self, const struct span *span)
{
	struct tree *tree = view_state(self, struct tree);

	span = selection_clip(tree->run.selection, span);
	if (span)
		call_tree_add(&tree->calls, span);
}

/* Returns the first root. */
static u32 link_branches(struct tree *tree)
{
	const struct model *model = tree->run.observer.model;
	size_t count = model_path_count(model);
	struct branch *branches = xcalloc(count + 1, sizeof(*branches));
	u32 first_root = NO_PATH;

	for (size_t i = 0; i < count; i++) {
		const struct call_path *path = model_path_at(model, i);

		branches[i].first_child = NO_PATH;
		branches[i].under_match =
			(path->parent && branches[path->parent->index].under_match) ||
			name_is_selected(&tree->run, path);
	}
	for (size_t i = count; i--;) {
		const struct call_path *path = model_path_at(model, i);
		u32 *first =
			path->parent ? &branches[path->parent->index].first_child : &first_root;

		if (!call_tree_node(&tree->calls, path) ||
		    !(branches[i].shown || branches[i].under_match))
			continue;
		if (path->parent)
			branches[path->parent->index].shown = true;
		branches[i].next_sibling = *first;
		*first = (u32)i;
	}
	tree->branches = branches;
	return first_root;
}

static void add_tree_row(struct tree *tree, const struct call_path *path, const struct totals *node)
{
	const struct trace *trace = tree->run.trace;
	s64 total_ns = times_total(&node->times);
	struct cell cells[] = {
		cell_names(tree->names.items, tree->names.count),
		cell_name(trace, path->name),
		cell_int(path->depth),
		cell_int((s64)node->count),
		cell_int((s64)node->incomplete),
		cell_int(total_ns),
		cell_percent(total_ns, selection_length(tree->run.selection)),
		cell_int(times_total(&node->self_times)),
		STATE_CELLS(trace, &node->times),
		cell_state(trace, &node->self_times, STATE_RUNNING),
		cell_total_costs(node->costs),
		cell_self_costs(node->costs),
	};

	table_nested_row(tree->run.table, cells, path->depth, 0);
}

/* Recurses no deeper than blocks may nest. */
static void add_siblings(struct tree *tree, u32 first)
{
	for (u32 i = first; i != NO_PATH; i = tree->branches[i].next_sibling) {
		const struct call_path *path = model_path_at(tree->run.observer.model, i);
		const struct totals *node = call_tree_node(&tree->calls, path);

		if (is_too_small(&tree->run, path, times_total(&node->times)))
			continue;
		tree->names.count = path->depth;
		vec_push(&tree->names, path->name);
		add_tree_row(tree, path, node);
		add_siblings(tree, tree->branches[i].first_child);
	}
}

static int tree_finish(struct view_run *run)
{
	struct tree *tree = container_of(run, struct tree, run);

	add_siblings(tree, link_branches(tree));
	return 0;
}

static void tree_release(struct view_run *run)
{
	struct tree *tree = container_of(run, struct tree, run);

	call_tree_release(&tree->calls);
	free(tree->branches);
	vec_release(&tree->names);
}

/* A call that has ended, and waits for its root to end so that parents can come first. */
struct ended_call {
	u64 serial;
	const struct call_path *path;
	s64 start_ns;
	char *text; /* NULL if its name says it all */
	size_t text_len;
	struct totals totals;
};

typedef VEC(struct ended_call) call_list;

struct calls_in_order {
	struct view_run run;
	VEC(call_list) by_thread;
	struct map by_root; /* a call_list for the spans that overlap, by their root's serial */
	name_list names;
};

static const struct column call_columns[] = {
	{ "path", NULL, COLUMN_NAMES },
	{ "text", "block", COLUMN_TEXT },
	{ "depth", NULL, COLUMN_ID },
	{ "tid", "tid", COLUMN_ID, 2 },
	{ "start_ns", "start", COLUMN_TIME, 5 },
	{ "count", NULL, COLUMN_COUNT },
	{ "incomplete", "partial", COLUMN_COUNT, 2 },
	{ "total_ns", "total", COLUMN_DURATION },
	{ "percent", "share", COLUMN_PERCENT },
	{ "self_ns", "self", COLUMN_DURATION, 2 },
	STATE_COLUMNS(4),
	{ "costs", "costs", COLUMN_COSTS, 2 },
	{ "self_costs", "self costs", COLUMN_COSTS, 5 },
	{ 0 },
};

static void add_call_row(struct calls_in_order *view, const struct ended_call *call, s32 tid)
{
	const struct trace *trace = view->run.trace;
	const struct totals *totals = &call->totals;
	s64 total_ns = times_total(&totals->times);
	struct cell cells[] = {
		cell_names(view->names.items, view->names.count),
		call->text ? cell_text((struct text){ call->text, call->text_len }) :
			     cell_name(trace, call->path->name),
		cell_int(call->path->depth),
		cell_int(tid),
		cell_int(call->start_ns),
		cell_int((s64)totals->count),
		cell_int((s64)totals->incomplete),
		cell_int(total_ns),
		cell_percent(total_ns, selection_length(view->run.selection)),
		cell_int(times_total(&totals->self_times)),
		STATE_CELLS(trace, &totals->times),
		cell_total_costs(totals->costs),
		cell_self_costs(totals->costs),
	};

	table_nested_row(view->run.table, cells, call->path->depth, 0);
}

static void call_release(struct ended_call *call)
{
	free(call->text);
	totals_release(&call->totals);
}

static int compare_calls(const void *a, const void *b)
{
	return compare(((const struct ended_call *)a)->serial,
		       ((const struct ended_call *)b)->serial);
}

/* Prints and forgets the calls, which are a root and all under it. */
static void flush_calls(struct calls_in_order *view, call_list *calls, s32 tid)
{
	vec_sort(calls, compare_calls);
	for (size_t i = 0; i < calls->count; i++) {
		path_names(calls->items[i].path, &view->names);
		add_call_row(view, &calls->items[i], tid);
		call_release(&calls->items[i]);
	}
	calls->count = 0;
}

static bool is_under_match(const struct view_run *run, const struct call_path *path)
{
	while (path && !name_is_selected(run, path))
		path = path->parent;
	return path;
}

static void add_call(struct calls_in_order *view, call_list *calls, const struct span *span)
{
	bool has_children = calls->count && vec_last(calls).serial > span->serial;
	struct ended_call call;

	span = selection_clip(view->run.selection, span);
	if (!span || is_too_small(&view->run, span->path, span->end_ns - span->start_ns) ||
	    (!has_children && !is_under_match(&view->run, span->path)))
		return;
	call = (struct ended_call){ span->serial, span->path, span->start_ns, NULL,
				    span->text.len };
	if (span->text.len)
		call.text = xmemdup(span->text.data, span->text.len);
	totals_add(&call.totals, span, true);
	vec_push(calls, call);
	if (!span->path->parent)
		flush_calls(view, calls, span->thread->tid);
}

static void call_list_free(void *value)
{
	call_list *calls = value;

	vec_for_each(call, calls)
		call_release(call);
	vec_release(calls);
	free(calls);
}

static void list_span(struct observer *self, const struct span *span)
{
	struct calls_in_order *view = view_state(self, struct calls_in_order);

	if (!(span->flags & SPAN_OVERLAPS) && !span->fiber) {
		add_call(view, vec_at(&view->by_thread, span->thread->index), span);
		return;
	}
	add_call(view,
		 map_get_or_new(&view->by_root, span_root(span)->serial, 0, sizeof(call_list)),
		 span);
	if (!span->parent)
		call_list_free(map_remove(&view->by_root, span->serial, 0));
}

static void calls_release(struct view_run *run)
{
	struct calls_in_order *view = container_of(run, struct calls_in_order, run);

	vec_for_each(calls, &view->by_thread) {
		vec_for_each(call, calls)
			call_release(call);
		vec_release(calls);
	}
	vec_release(&view->by_thread);
	map_release(&view->by_root, call_list_free);
	vec_release(&view->names);
}

static const struct view calls_view = {
	.name = "tree",
	.columns = call_columns,
	.state_size = sizeof(struct calls_in_order),
	.observer = { .span_end = list_span },
	.has_data = trace_has_spans,
	.empty = "there are no blocks to show",
	.release = calls_release,
};

static const struct view *tree_variant(const struct view_options *options)
{
	return options->no_merge ? &calls_view : NULL;
}

static const struct view tree_view = {
	.name = "tree",
	.summary = "the call tree, with all calls on one path in one line",
	.columns = tree_columns,
	.order = "total_ns,name",
	.state_size = sizeof(struct tree),
	.observer = { .span_end = merge_span },
	.single_pass = true,
	.variant = tree_variant,
	.has_data = trace_has_spans,
	.empty = "there are no blocks to show",
	.finish = tree_finish,
	.release = tree_release,
};
REGISTER(views, tree_view);
