// SPDX-License-Identifier: MIT
#include "analyze/call_tree.h"

void call_tree_add(struct call_tree *tree, const struct span *span)
{
	totals_add(vec_at(&tree->nodes, span->path->index), span, true);
}

void call_tree_release(struct call_tree *tree)
{
	vec_for_each(node, &tree->nodes)
		totals_release(node);
	vec_release(&tree->nodes);
}

const struct totals *call_tree_node(const struct call_tree *tree, const struct call_path *path)
{
	const struct totals *node;

	if (path->index >= tree->nodes.count)
		return NULL;
	node = &tree->nodes.items[path->index];
	return totals_calls(node) ? node : NULL;
}

void path_names(const struct call_path *path, name_list *names)
{
	names->count = path->depth + 1;
	vec_reserve(names, names->count);
	for (; path; path = path->parent)
		names->items[path->depth] = path->name;
}
