// SPDX-License-Identifier: MIT
/* Unmarked code of the program's own. */
#include "loop.h"

static void prepare(void)
{
}

PLANTED void culprit(int ms)
{
	burn(1);
	burn(ms); /* stall */
}
