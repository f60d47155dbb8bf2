// SPDX-License-Identifier: MIT
#include "analyze/call_tree.h"

#include <math.h>

#include "analyze/stack_functions.h"
#include "base/alloc.h"

/* How far the number of samples may fall short of a running time by chance. */
#define SAMPLING_DEVIATIONS 3

/* The samples or the waits with one stack in one block. */
struct stack_use {
	const struct call_path *path; /* NULL outside any block */
	struct stack frames; /* once it is placed, those that have no node yet */
	struct call_node *node; /* how far down its time has gone; NULL above the roots */
	u64 count;
	struct times times; /* the periods of samples, or the lengths of waits */
};

struct path_totals {
	struct totals totals;
	struct times observed; /* the sum of its uses' times */
	u64 running_samples;
	struct times taken, given; /* so far: of the observed times, and of the self times */
};

void call_tree_add(struct call_tree *tree, const struct span *span)
{
	totals_add(&vec_at(&tree->paths, span->path->index)->totals, span, true);
}

static void add_use(struct call_tree *tree, const struct trace *trace, const struct span *block,
		    u32 stack, enum thread_state state, s64 ns)
{
	bool is_wait = state != STATE_RUNNING && state != STATE_UNKNOWN;
	struct stack_use *use = map_get_or_new(&tree->uses_by_place, block_place(block),
					       2ULL * stack + is_wait, sizeof(*use));

	if (!use->frames.sites) {
		use->path = block ? block->path : NULL;
		use->frames = stack_to_show(trace, stack, is_wait, block);
		vec_push(&tree->uses, use);
	}
	use->count += state != STATE_RUNNABLE; /* that is the end of a wait that was counted */
	use->times.ns[state] = add_saturating(use->times.ns[state], ns);
	if (block) {
		struct path_totals *path = vec_at(&tree->paths, block->path->index);

		path->observed.ns[state] = add_saturating(path->observed.ns[state], ns);
		path->running_samples += state == STATE_RUNNING;
	}
}

/* Where switches are missing, the block has counted the sample's time as unknown. */
void call_tree_add_sample(struct call_tree *tree, const struct trace *trace,
			  const struct sample *sample, s64 ns)
{
	bool is_unknown = sample->span && sample->thread->state == STATE_UNKNOWN;

	add_use(tree, trace, sample->span, sample->stack,
		is_unknown ? STATE_UNKNOWN : STATE_RUNNING, ns);
}

void call_tree_add_interval(struct call_tree *tree, const struct trace *trace,
			    const struct state_interval *interval, s64 ns)
{
	struct times times = { 0 };

	times.ns[interval->state] = ns;
	tree->is_of_intervals = true;
	if (interval->span)
		times_add(&vec_at(&tree->paths, interval->span->path->index)->totals.self_times,
			  &times);
	else if (interval->state != STATE_UNKNOWN || !trace_has(trace, EVENT_SAMPLE))
		times_add(&tree->outside, &times);
	if (interval->stack)
		add_use(tree, trace, interval->span, interval->stack, interval->state, ns);
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	struct call_tree *tree = container_of(self, struct call_tree, observer);

	if (selection_has_time(tree->selection, sample->ts) &&
	    selection_has_thread(tree->selection, sample->thread))
		call_tree_add_sample(tree, model_trace(self->model), sample, sample->period_ns);
}

/* Between its blocks a thread is mostly idle, and that sleep would dwarf them. */
static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct call_tree *tree = container_of(self, struct call_tree, observer);
	s64 ns = selection_overlap(tree->selection, interval->start_ns, interval->end_ns);

	if (interval->stack && ns &&
	    (interval->span || !trace_has_spans(model_trace(self->model))) &&
	    selection_has_thread(tree->selection, interval->thread))
		add_use(tree, model_trace(self->model), interval->span, interval->stack,
			interval->state, ns);
}

void call_tree_observe_stacks(struct call_tree *tree, struct model *model,
			      const struct selection *selection)
{
	static const struct selection all = { .since_ns = S64_MIN, .until_ns = S64_MAX };
	const struct trace *trace = model_trace(model);

	if (!trace_has_samples_or_wait_stacks(trace))
		return;
	tree->selection = selection ?: &all;
	tree->observer.sample = on_sample;
	tree->observer.wants_reasons = trace->summary.wait_stacks;
	tree->observer.interval = trace->summary.wait_stacks ? on_interval : NULL;
	model_observe(model, &tree->observer);
}

/*
 * How much of a block's self time in a state its stacks stand for. Samples share all of the
 * running time, unless they are too few for it: then some of it was not sampled.
 */
static s64 time_to_divide(const struct trace *trace, const struct path_totals *path,
			  enum thread_state state)
{
	s64 self_ns = path->totals.self_times.ns[state], observed_ns = path->observed.ns[state];
	double samples = (double)path->running_samples;
	double plausible = samples + SAMPLING_DEVIATIONS * sqrt(samples) + 1;

	if (state == STATE_RUNNING && trace_has(trace, EVENT_SWITCH) &&
	    (double)self_ns * samples <= (double)observed_ns * plausible)
		return self_ns;
	return min(self_ns, observed_ns);
}

/* Rounds the running sum rather than each share, so that the shares add up exactly. */
static s64 take_share(const struct trace *trace, struct path_totals *path, enum thread_state state,
		      s64 ns)
{
	s64 whole_ns = time_to_divide(trace, path, state), observed_ns = path->observed.ns[state];
	s64 taken_ns = add_saturating(path->taken.ns[state], ns), before_ns = path->given.ns[state];
	double scaled = (double)taken_ns * (double)whole_ns / (double)observed_ns;

	path->taken.ns[state] = taken_ns;
	if (whole_ns == observed_ns)
		path->given.ns[state] = taken_ns;
	else if (taken_ns == observed_ns || scaled >= (double)whole_ns)
		path->given.ns[state] = whole_ns;
	else
		path->given.ns[state] = (s64)scaled;
	return path->given.ns[state] - before_ns;
}

static struct call_node *add_node(struct call_tree *tree, struct call_node *parent, str_id name)
{
	struct call_node *node = xnew(struct call_node);

	*node = (struct call_node){ parent, name, (u32)tree->nodes.count };
	vec_push(&tree->nodes, node);
	return node;
}

static struct call_node *no_block_node(struct call_tree *tree, struct trace *trace)
{
	if (!tree->no_block)
		tree->no_block = add_node(tree, NULL, trace_intern(trace, text_of(NO_BLOCK_NAME)));
	return tree->no_block;
}

static struct call_node *function_node(struct call_tree *tree, struct trace *trace,
				       struct call_node *parent, u32 site)
{
	u32 function = site_function(trace, site);
	str_id name = trace_site(trace, function).function;
	u64 above = parent ? parent->index + 1ULL : 0, key = tree->by_line ? site : name;
	struct call_node *node = map_get(&tree->function_nodes, above, key);

	if (!node) {
		node = add_node(tree, parent, name);
		node->function = function;
		node->line = tree->by_line ? trace_site(trace, site).line : 0;
		map_put(&tree->function_nodes, above, key, node);
	}
	return node;
}

/* Moves the use's time to a node below its own. */
static void move_use(struct stack_use *use, struct call_node *node)
{
	if (use->node)
		times_subtract(&use->node->totals.self_times, &use->times);
	node->stack_count += use->count;
	times_add(&node->totals.times, &use->times);
	times_add(&node->totals.self_times, &use->times);
	use->node = node;
}

/* Returns false if it goes no further. */
static bool move_use_down(struct call_tree *tree, struct trace *trace, struct stack_use *use)
{
	if (!use->frames.depth || (use->node && use->node->is_closed))
		return false;
	move_use(use,
		 function_node(tree, trace, use->node, use->frames.sites[--use->frames.depth]));
	return true;
}

/* Puts it at its block, with its share of the block's self time. */
static void place_use(struct call_tree *tree, struct trace *trace, struct stack_use *use)
{
	struct times *times = &use->times;

	for (int state = 0; use->path && state < STATE_COUNT; state++)
		if (times->ns[state])
			times->ns[state] = take_share(trace, &tree->paths.items[use->path->index],
						      state, times->ns[state]);
	if (!use->frames.depth || !times_total(times)) {
		use->frames.depth = 0;
	} else if (use->path) {
		use->node = tree->nodes.items[use->path->index];
	} else {
		times_subtract(&tree->outside, times);
		if (trace_has_spans(trace))
			move_use(use, no_block_node(tree, trace));
	}
}

/* Intervals give only self times. Children come after their parents, so this goes backwards. */
static void add_up_self_times(struct call_tree *tree, const struct model *model)
{
	for (size_t i = tree->paths.count; i--;) {
		const struct call_path *parent = model_path_at(model, i)->parent;
		struct totals *totals = &tree->paths.items[i].totals;

		times_add(&totals->times, &totals->self_times);
		if (parent)
			times_add(&tree->paths.items[parent->index].totals.times, &totals->times);
	}
}

void call_tree_finish_blocks(struct call_tree *tree, const struct model *model)
{
	if (tree->is_of_intervals)
		add_up_self_times(tree, model);
	for (size_t i = 0; i < model_path_count(model); i++) {
		const struct call_path *path = model_path_at(model, i);
		struct call_node *node =
			add_node(tree, path->parent ? tree->nodes.items[path->parent->index] : NULL,
				 path->name);

		node->is_block = true;
		node->totals = vec_at(&tree->paths, i)->totals; /* the path still owns the costs */
	}
	vec_for_each(use, &tree->uses)
		place_use(tree, model_trace(model), *use);
	if (times_total(&tree->outside)) {
		struct totals *totals = &no_block_node(tree, model_trace(model))->totals;

		times_add(&totals->times, &tree->outside);
		times_add(&totals->self_times, &tree->outside);
	}
}

bool call_tree_add_level(struct call_tree *tree, struct trace *trace)
{
	bool has_grown = false;

	vec_for_each(use, &tree->uses)
		has_grown |= move_use_down(tree, trace, *use);
	return has_grown;
}

void call_tree_finish(struct call_tree *tree, const struct model *model)
{
	call_tree_finish_blocks(tree, model);
	vec_for_each(use, &tree->uses)
		while (move_use_down(tree, model_trace(model), *use))
			continue;
}

void call_tree_release(struct call_tree *tree)
{
	vec_for_each(path, &tree->paths)
		totals_release(&path->totals);
	vec_for_each(node, &tree->nodes)
		free(*node);
	vec_release(&tree->paths);
	vec_release(&tree->nodes);
	vec_release(&tree->uses);
	map_release(&tree->uses_by_place, free);
	map_release(&tree->function_nodes, NULL);
}

const struct totals *call_tree_node(const struct call_tree *tree, const struct call_path *path)
{
	const struct totals *node;

	if (path->index >= tree->paths.count)
		return NULL;
	node = &tree->paths.items[path->index].totals;
	return totals_calls(node) ? node : NULL;
}

void path_names(const struct call_path *path, name_list *names)
{
	names->count = path->depth + 1;
	vec_reserve(names, names->count);
	for (; path; path = path->parent)
		names->items[path->depth] = path->name;
}

void call_node_names(const struct call_node *node, name_list *names)
{
	names->count = 0;
	for (const struct call_node *above = node; above; above = above->parent)
		names->count++;
	vec_reserve(names, names->count);
	for (size_t i = names->count; node; node = node->parent)
		names->items[--i] = node->name;
}
