/* SPDX-License-Identifier: MIT */
#ifndef HTML_FLAME_H
#define HTML_FLAME_H

#include "analyze/call_tree.h"

/* Finishes a tree, and writes its heaviest nodes as a Flame of page/types.d.ts. */
void flame_write(struct call_tree *tree, const struct model *model, size_t nodes_max,
		 struct buf *out);

#endif
