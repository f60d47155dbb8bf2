// SPDX-License-Identifier: MIT
/*
 * A program with the static library gets the shared one too when the recorder
 * preloads its hooks. Both mark blocks, and if both counted, everything would
 * count twice. So the static copy uses the shared copy's counters.
 *
 * This is a file of its own so that a static link, to which costs.c's reference
 * is weak, leaves it out and finds it at run time.
 */
#include "lib/costs/costs.h"

const struct tracemark_cost_edges *tracemark_shared_cost_edges(void)
{
	return tracemark_cost_edges;
}
