// SPDX-License-Identifier: MIT
#include "model/costs/join.h"

#include "base/alloc.h"
#include "model/costs/by_function.h"
#include "trace/stack.h"

struct joined_line {
	u32 stack; /* ours */
	struct costs costs;
};

/* A call path of the capture that gets the costs. It outlasts any one model. */
struct cost_node {
	struct cost_node *parent;
	str_id name;
	bool recursive;
	u64 count, source_count; /* of spans, here and in the source */
	struct costs self, total;
	VEC(struct joined_line *) lines;

	u64 next; /* the span to be served; a whole pass brings it back to 0 */
};

struct cost_join {
	struct cost_supplier supplier;
	struct observer observer;
	struct trace *trace;
	struct arena arena;
	struct map children; /* struct cost_node by parent and name */
	VEC(struct cost_node *) nodes; /* parents first */
	VEC(const struct call_path *) chain;
	struct map lines; /* struct joined_line by node and the source's stack */
	const struct cost_node *served; /* to the last span, or NULL */
	struct costs line_share;

	/* While the source is read. */
	struct trace *source;
	VEC(struct cost_node *) by_path;
	struct function_costs functions;
	int columns[COST_COLUMNS_MAX]; /* ours, for each of the source's */
};

static struct cost_node *child_of(const struct cost_join *join, const struct cost_node *parent,
				  str_id name)
{
	return map_get(&join->children, (uintptr_t)parent, name);
}

static struct cost_node *parent_node(const struct cost_join *join, const struct call_path *path)
{
	return path->parent ? join->by_path.items[path->parent->index] : NULL;
}

static void count_span(struct observer *self, const struct span *span)
{
	struct cost_join *join = container_of(self, struct cost_join, observer);
	struct cost_node **node = vec_at(&join->by_path, span->path->index);

	if (!*node) {
		*node = arena_new(&join->arena, struct cost_node);
		(*node)->parent = parent_node(join, span->path);
		(*node)->name = span->name;
		(*node)->recursive = span->path->recursive;
		map_put(&join->children, (uintptr_t)(*node)->parent, span->name, *node);
		vec_push(&join->nodes, *node);
	}
	(*node)->count++;
}

static void match_source_span(struct observer *self, const struct span *span)
{
	struct cost_join *join = container_of(self, struct cost_join, observer);
	struct cost_node **node = vec_at(&join->by_path, span->path->index);
	struct cost_node *parent = parent_node(join, span->path);

	if (!*node && (parent || !span->path->parent))
		*node = child_of(join, parent,
				 strtab_find(&join->trace->strings,
					     trace_text(join->source, span->name)));
}

/* Adds costs in the source's columns to a sum in ours. */
static void add_translated(const struct cost_join *join, struct costs *sum,
			   const struct costs *more)
{
	struct costs ours = { 0 };

	costs_for_each(i, more) {
		ours.value[join->columns[i]] = more->value[i];
		ours.known |= BIT(join->columns[i]);
	}
	costs_add(sum, &ours);
}

static void take_source_span(struct observer *self, const struct span *span)
{
	struct cost_join *join = container_of(self, struct cost_join, observer);
	struct cost_node *node = join->by_path.items[span->path->index];

	if (!node)
		return;
	node->source_count++;
	add_translated(join, &node->self, &span->self_costs);
	add_translated(join, &node->total, &span->costs);
}

static str_id adopt_string(const struct cost_join *join, str_id id)
{
	return trace_intern(join->trace, trace_text(join->source, id));
}

static u32 adopt_stack(const struct cost_join *join, u32 id)
{
	struct stack stack = stack_of(join->source, id);
	VEC(u32) sites = { 0 };

	for (size_t i = 0; i < stack.depth; i++) {
		struct site site = trace_site(join->source, stack.sites[i]);

		site.function = adopt_string(join, site.function);
		site.file = adopt_string(join, site.file);
		site.object = adopt_string(join, site.object);
		vec_push(&sites, trace_intern_site(join->trace, site));
	}
	id = trace_intern_stack(join->trace, sites.items, sites.count);
	vec_release(&sites);
	return id;
}

static void take_source_line(struct observer *self, const struct cost_sample *sample)
{
	struct cost_join *join = container_of(self, struct cost_join, observer);
	struct cost_node *node =
		sample->span ? *vec_at(&join->by_path, sample->span->path->index) : NULL;
	struct joined_line *line;

	if (!node || !stack_of(join->source, sample->stack).depth)
		return;
	line = map_get_or_new(&join->lines, (uintptr_t)node, sample->stack, sizeof(*line));
	if (!line->stack) {
		line->stack = adopt_stack(join, sample->stack);
		vec_push(&node->lines, line);
	}
	add_translated(join, &line->costs, sample->costs);
}

static void take_source_event(struct observer *self, const struct event *event)
{
	struct cost_join *join = container_of(self, struct cost_join, observer);

	function_costs_add(&join->functions, join->source, event);
}

static int observe(struct cost_join *join, struct capture *capture, struct observer observer,
		   struct error *err)
{
	struct model *model = model_new(capture_trace(capture), NULL, err);
	int ret;

	join->observer = observer;
	vec_release(&join->by_path);
	model_observe(model, &join->observer);
	ret = model_run(model, capture, 0);
	model_free(model);
	return ret;
}

/* Sets the columns of total to the part that falls to items first to first + count - 1, of all. */
static void set_share(struct costs *to, const struct costs *total, u64 first, u64 count, u64 all)
{
	costs_for_each(i, total) {
		u64 extra = total->value[i] % all; /* the first so many get one more */

		to->value[i] = total->value[i] / all * count +
			       (extra > first ? min(extra - first, count) : 0);
	}
	to->known |= total->known;
}

/* How a function's costs are shared among the paths that end in its name. */
struct sharing {
	u64 spans, outermost;
	u64 spans_done, outermost_done;
};

static void share_function(struct cost_join *join, struct cost_node *node, struct sharing *sharing)
{
	const struct function_cost *function =
		function_costs_find(&join->functions, trace_text(join->trace, node->name));
	struct costs self = { 0 }, total = { 0 };

	if (!function)
		return;
	add_translated(join, &self, &function->self);
	add_translated(join, &total, &function->total);
	set_share(&node->self, &self, sharing->spans_done, node->count, sharing->spans);
	sharing->spans_done += node->count;
	if (node->recursive || !join->functions.has_calls) {
		node->total = node->self;
		return;
	}
	set_share(&node->total, &total, sharing->outermost_done, node->count, sharing->outermost);
	sharing->outermost_done += node->count;
}

static void share_functions(struct cost_join *join)
{
	VEC(struct sharing) by_name = { 0 };

	vec_for_each(each, &join->nodes) {
		struct sharing *sharing = vec_at(&by_name, (*each)->name);

		sharing->spans += (*each)->count;
		sharing->outermost += (*each)->recursive ? 0 : (*each)->count;
	}
	vec_for_each(each, &join->nodes)
		share_function(join, *each, vec_at(&by_name, (*each)->name));
	vec_release(&by_name);

	/* Cachegrind knows no calls, so the blocks inside a block are all that can be added. */
	for (size_t i = join->nodes.count; i-- && !join->functions.has_calls;) {
		const struct cost_node *node = join->nodes.items[i];

		if (node->parent)
			costs_add(&node->parent->total, &node->total);
	}
}

static int adopt_columns(struct cost_join *join, const char *path, struct error *err)
{
	if (!join->source->cost_column_count) {
		error_describe(err, -EINVAL, "%s has no costs", path);
		return error_hint(err,
				  "--costs takes a recording made with --cache, or a callgrind "
				  "or cachegrind file");
	}
	for (u32 i = 0; i < join->source->cost_column_count; i++) {
		struct cost_column column = join->source->cost_columns[i];

		column.name = adopt_string(join, column.name);
		column.title = adopt_string(join, column.title);
		column.formula = adopt_string(join, column.formula);
		join->columns[i] = cost_column_add(join->trace, &column);
		if (join->columns[i] < 0)
			return error_set(err, -E2BIG, "with %s there are more than %d cost columns",
					 path, COST_COLUMNS_MAX);
		join->supplier.columns |= BIT(join->columns[i]);
	}
	trace_set_meta(join->trace, META_SIMULATED_CACHES,
		       text_of(trace_meta(join->source, META_SIMULATED_CACHES)));
	return 0;
}

static void describe_join(struct cost_join *join, const char *path, bool by_name)
{
	const char *key = by_name ? "function name" : "call path";
	const struct cost_node *uneven = NULL;
	size_t matched = 0;

	vec_for_each(each, &join->nodes) {
		const struct cost_node *node = *each;

		matched += node->self.known != 0;
		if (!uneven && node->source_count && node->source_count != node->count)
			uneven = node;
	}
	if (matched)
		trace_note(join->trace,
			   "costs are from %s, joined by %s; they cover %zu of %zu call paths",
			   path, key, matched, join->nodes.count);
	else
		trace_warn(join->trace, "no block matches a %s in %s, so none has its costs", key,
			   path);
	if (uneven)
		trace_warn(
			join->trace,
			"the runs differ: \"%.200s\" ran %llu times here and %llu in %s, whose totals are shown",
			trace_string(join->trace, uneven->name), uneven->count,
			uneven->source_count, path);
	if (join->source->truncated || join->source->summary.lost_events)
		trace_warn(join->trace, "%s is cut short or lost events, so its costs are too low",
			   path);
}

static int read_source(struct cost_join *join, struct capture *source, const char *path,
		       struct error *err)
{
	struct observer reader = { .span_begin = match_source_span,
				   .span_end = take_source_span,
				   .cost_sample = take_source_line };
	int ret = capture_scan(source);
	bool by_name;

	join->source = capture_trace(source);
	by_name = trace_has(join->source, EVENT_PROFILE_SELF);
	if (by_name)
		reader = (struct observer){ .event = take_source_event };
	if (ret >= 0)
		ret = adopt_columns(join, path, err);
	if (ret >= 0)
		ret = observe(join, source, reader, err);
	if (ret < 0)
		return ret;
	if (by_name)
		share_functions(join);
	join->trace->summary.by_kind[EVENT_COST_SAMPLE] += join->lines.count;
	describe_join(join, path, by_name);
	return 0;
}

/* By names, since a trimmed capture numbers its paths differently. */
static struct cost_node *find_node(struct cost_join *join, const struct call_path *path)
{
	struct cost_node *node = NULL;

	for (join->chain.count = 0; path; path = path->parent)
		vec_push(&join->chain, path);
	do
		node = child_of(join, node, join->chain.items[--join->chain.count]->name);
	while (node && join->chain.count);
	return node;
}

/* Columns that the capture measured itself stay, unless the source has them too. */
static void supply(struct cost_supplier *self, struct span *span)
{
	struct cost_join *join = container_of(self, struct cost_join, supplier);
	struct cost_node *node = find_node(join, span->path);

	join->served = node;
	if (!node)
		return;
	set_share(&span->self_costs, &node->self, node->next, 1, node->count);
	set_share(&span->costs, &node->total, node->next, 1, node->count);
	node->next = (node->next + 1) % node->count;
}

static bool line_at(struct cost_supplier *self, size_t index, struct cost_sample *sample)
{
	struct cost_join *join = container_of(self, struct cost_join, supplier);
	const struct cost_node *node = join->served;

	if (!node || index >= node->lines.count)
		return false;
	join->line_share.known = 0;
	set_share(&join->line_share, &node->lines.items[index]->costs,
		  (node->next ?: node->count) - 1, 1, node->count);
	sample->stack = node->lines.items[index]->stack;
	sample->costs = &join->line_share;
	return true;
}

int cost_join_open(const char *path, struct capture *capture, struct cost_supplier **out,
		   struct error *err)
{
	struct capture_options options = { .paths = &path, .count = 1 };
	struct cost_join *join = xnew(struct cost_join);
	struct capture *source = NULL;
	int ret = capture_open(&options, &source, err);

	join->supplier.supply = supply;
	join->supplier.line_at = line_at;
	join->trace = capture_trace(capture);
	if (ret >= 0)
		ret = capture_scan(capture);
	if (ret >= 0)
		ret = observe(join, capture, (struct observer){ .span_begin = count_span }, err);
	if (ret >= 0)
		ret = read_source(join, source, path, err);
	capture_close(source);
	function_costs_release(&join->functions);
	vec_release(&join->by_path);
	if (ret < 0) {
		cost_join_close(&join->supplier);
		return ret;
	}
	*out = &join->supplier;
	return 0;
}

void cost_join_close(struct cost_supplier *supplier)
{
	struct cost_join *join;

	if (!supplier)
		return;
	join = container_of(supplier, struct cost_join, supplier);
	map_release(&join->children, NULL);
	map_release(&join->lines, free);
	vec_for_each(node, &join->nodes)
		vec_release(&(*node)->lines);
	vec_release(&join->nodes);
	vec_release(&join->chain);
	arena_release(&join->arena);
	free(join);
}
