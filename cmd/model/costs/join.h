/* SPDX-License-Identifier: MIT */
/* Gives the blocks of a recording with true times the costs from another run: --costs. */
#ifndef MODEL_COSTS_JOIN_H
#define MODEL_COSTS_JOIN_H

#include "model/model.h"

/*
 * path is a recording with costs, which is joined by call path, or a profile,
 * which is joined by function name. Each total in it is shared evenly among the
 * blocks that match, to the last unit.
 *
 * Call this before capture_trim(), with the capture's err. It reads the capture
 * once, and adds columns and notes to its trace. The supplier then serves any
 * number of passes.
 */
int cost_join_open(const char *path, struct capture *capture, struct cost_supplier **out,
		   struct error *err);
void cost_join_close(struct cost_supplier *supplier);

#endif
