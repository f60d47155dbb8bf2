/* SPDX-License-Identifier: MIT */
/* All calls on one path, adjacent or not, added up. */
#ifndef ANALYZE_CALL_TREE_H
#define ANALYZE_CALL_TREE_H

#include "analyze/totals.h"

/* A zeroed one is empty. */
struct call_tree {
	VEC(struct totals) nodes; /* by path index; see model_path_at() */
};

void call_tree_add(struct call_tree *tree, const struct span *span); /* from span_end() */
void call_tree_release(struct call_tree *tree);

/* NULL if no span on this path was added. */
const struct totals *call_tree_node(const struct call_tree *tree, const struct call_path *path);

/* Replaces *names with those of the path, root first. */
void path_names(const struct call_path *path, name_list *names);

#endif
