// SPDX-License-Identifier: MIT
/* The flame graph's data: the call tree, weighed by time, by each state and by each cost. */
#include "html/flame.h"

#include "analyze/weight.h"
#include "base/alloc.h"
#include "base/json.h"
#include "html/parts.h"
#include "trace/stack.h"

#define NODES_MAX 12000
#define LEFT_OUT (-1)

struct flame_view {
	struct view_run run;
	struct call_tree tree;
};

struct flame {
	struct call_tree *tree;
	struct trace *trace;
	weight_list weights;
	VEC(double) shares; /* by node: its largest share of any weight */
	double min_share; /* that a node needs, to be in the page */
};

static void on_span_end(struct observer *self, const struct span *span)
{
	struct flame_view *flame = view_state(self, struct flame_view);

	span = selection_clip(flame->run.selection, span);
	if (span)
		call_tree_add(&flame->tree, span);
}

static int flame_start(struct view_run *run)
{
	call_tree_observe_stacks(&container_of(run, struct flame_view, run)->tree,
				 run->observer.model, run->selection);
	return 0;
}

/* Of the nodes from first on. */
static void raise_shares(struct flame *flame, const struct weight *weight, size_t first)
{
	double whole = 0;

	vec_for_each(node, &flame->tree->nodes)
		whole += (double)weight_self(weight, &(*node)->totals);
	for (size_t i = first; i < flame->tree->nodes.count; i++) {
		double total = (double)weight_total(weight, &flame->tree->nodes.items[i]->totals);
		double *share = vec_at(&flame->shares, i);

		if (whole > 0)
			*share = max(*share, total / whole);
	}
}

/* Returns how many stay open. */
static size_t close_light_nodes(struct flame *flame)
{
	size_t open_count = 0;

	vec_for_each(node, &flame->tree->nodes) {
		(*node)->is_closed = flame->shares.items[(*node)->index] < flame->min_share;
		open_count += !(*node)->is_closed;
	}
	return open_count;
}

/* What lies below a node that is too light is lighter still, and so is never made. */
static void grow_tree(struct flame *flame, size_t nodes_max)
{
	do {
		size_t first_new = flame->shares.count;

		vec_for_each(weight, &flame->weights)
			raise_shares(flame, weight, first_new);
		while (close_light_nodes(flame) > nodes_max)
			flame->min_share = max(2 * flame->min_share, 1.0 / NODES_MAX / NODES_MAX);
	} while (call_tree_add_level(flame->tree, flame->trace));
}

static void write_function(const struct trace *trace, u32 function, struct buf *out)
{
	struct site site = trace_site(trace, function);

	json_string(out, site_is_kernel(trace, function)  ? "kernel" :
			 site_is_runtime(trace, function) ? "runtime" :
							    "program");
	json_text(out, trace_text(trace, site.file ?: site.object));
}

static void write_node(const struct flame *flame, const struct call_node *node, s64 parent,
		       struct buf *out)
{
	json_open(out, '[');
	json_integer(out, parent);
	json_text(out, trace_text(flame->trace, node->name));
	json_integer(out, (s64)totals_calls(&node->totals));
	json_open(out, '[');
	vec_for_each(weight, &flame->weights)
		json_integer(out, weight_total(weight, &node->totals));
	json_close(out, ']');
	if (node->function)
		write_function(flame->trace, node->function, out);
	json_close(out, ']');
}

static void write_nodes(const struct flame *flame, struct buf *out)
{
	s64 *places = xcalloc(flame->tree->nodes.count + 1, sizeof(*places));
	s64 written = 0;

	json_open(out, '[');
	for (size_t i = 0; i < flame->tree->nodes.count; i++) {
		const struct call_node *node = flame->tree->nodes.items[i];
		s64 parent = node->parent ? places[node->parent->index] : LEFT_OUT;

		places[i] = LEFT_OUT;
		if ((node->is_block && !totals_calls(&node->totals) &&
		     !times_total(&node->totals.times)) ||
		    node->is_closed || (node->parent && parent == LEFT_OUT))
			continue;
		write_node(flame, node, parent, out);
		places[i] = written++;
	}
	json_close(out, ']');
	free(places);
}

void flame_write(struct call_tree *tree, const struct model *model, size_t nodes_max,
		 struct buf *out)
{
	struct trace *trace = model_trace(model);
	struct flame flame = { tree, trace };

	weights_list(&flame.weights, trace);
	call_tree_finish_blocks(tree, model);
	grow_tree(&flame, nodes_max);
	json_open(out, '{');
	json_open(json_key(out, "weights"), '[');
	vec_for_each(weight, &flame.weights) {
		json_open(out, '{');
		json_string(json_key(out, "key"), weight->key);
		json_bool(json_key(out, "is_time"), weight_is_time(weight));
		json_close(out, '}');
	}
	json_close(out, ']');
	json_string(json_key(out, "first_weight"),
		    trace_meta(trace, META_DISTORTED) ? "CEst" :
							weight_default(&flame.weights, trace)->key);
	json_real(json_key(out, "min_share"), flame.min_share);
	write_nodes(&flame, json_key(out, "nodes"));
	json_close(out, '}');
	vec_release(&flame.weights);
	vec_release(&flame.shares);
}

static int flame_finish(struct view_run *run)
{
	struct call_tree *tree = &container_of(run, struct flame_view, run)->tree;

	flame_write(tree, run->observer.model, NODES_MAX,
		    json_key(&((struct html_page *)run->context)->data, "flame"));
	return 0;
}

static void flame_release(struct view_run *run)
{
	call_tree_release(&container_of(run, struct flame_view, run)->tree);
}

const struct view page_flame = {
	.state_size = sizeof(struct flame_view),
	.observer = { .span_end = on_span_end },
	.has_data = trace_has_call_tree,
	.start = flame_start,
	.finish = flame_finish,
	.release = flame_release,
};
