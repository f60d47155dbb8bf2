/* SPDX-License-Identifier: MIT */
#ifndef HTML_FLAME_H
#define HTML_FLAME_H

#include "analyze/call_tree.h"

/* Writes a finished tree as a Flame of page/types.d.ts, less its lightest nodes beyond a limit. */
void flame_write(const struct call_tree *tree, struct trace *trace, size_t nodes_max,
		 struct buf *out);

#endif
