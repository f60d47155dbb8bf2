/* SPDX-License-Identifier: MIT */
/*
 * All calls on one path, adjacent or not, added up. With samples and the stacks of waits, the
 * tree continues below each block into functions. These divide the block's self time, so no
 * block's total changes.
 */
#ifndef ANALYZE_CALL_TREE_H
#define ANALYZE_CALL_TREE_H

#include "analyze/totals.h"
#include "model/selection.h"

/* The root of the functions that ran outside any block, in a capture that has blocks. */
#define NO_BLOCK_NAME "[no block]"

struct call_node {
	struct call_node *parent; /* NULL for a root */
	str_id name;
	u32 index; /* among the tree's nodes */
	bool is_block;
	bool is_closed; /* set it to keep call_tree_add_level() from adding functions below it */
	u32 function; /* see site_function(); 0 for a block and for NO_BLOCK_NAME */
	u32 line; /* in the function, if the tree is by_line and that is known */
	u64 stack_count; /* the samples and waits in a function and below it */
	struct totals totals; /* of a function, only times */
};

/* A zeroed one is empty. */
struct call_tree {
	VEC(struct call_node *) nodes; /* from call_tree_finish() on; parents first */
	bool by_line; /* a function has a node for each of its lines */

	/* The rest is call_tree.c's. */
	VEC(struct path_totals) paths; /* by path index; see model_path_at() */
	struct observer observer;
	const struct selection *selection;
	VEC(struct stack_use *) uses;
	struct map uses_by_place;
	struct map function_nodes; /* by parent, and name or site */
	struct call_node *no_block;
	bool is_of_intervals;
	struct times outside; /* of the intervals in no block, less what their stacks have taken */
};

void call_tree_add(struct call_tree *tree, const struct span *span); /* from span_end() */
void call_tree_release(struct call_tree *tree);

/* Takes the stacks of the selected threads and time, if there are any. selection may be NULL. */
void call_tree_observe_stacks(struct call_tree *tree, struct model *model,
			      const struct selection *selection);

/*
 * In place of those two, for a tree of chosen times: each of these counts for ns. Such a tree
 * has no counts of calls, and no costs.
 */
void call_tree_add_interval(struct call_tree *tree, const struct trace *trace,
			    const struct state_interval *interval, s64 ns);
void call_tree_add_sample(struct call_tree *tree, const struct trace *trace,
			  const struct sample *sample, s64 ns);

/* Makes the nodes, after the model's run: first one for each path, at its index. */
void call_tree_finish(struct call_tree *tree, const struct model *model);

/*
 * The same in steps, for a caller that cannot afford a node for each frame of each stack: first
 * the blocks, then their functions a level at a time, until that returns false.
 */
void call_tree_finish_blocks(struct call_tree *tree, const struct model *model);
bool call_tree_add_level(struct call_tree *tree, struct trace *trace);

/* The blocks alone, at any time before that. NULL if no span on this path was added. */
const struct totals *call_tree_node(const struct call_tree *tree, const struct call_path *path);

static inline bool trace_has_call_tree(const struct trace *trace)
{
	return trace_has_spans(trace) || trace_has_samples_or_wait_stacks(trace);
}

/* These replace *names with those on the way from the root. */
void path_names(const struct call_path *path, name_list *names);
void call_node_names(const struct call_node *node, name_list *names);

#endif
