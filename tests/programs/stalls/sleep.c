// SPDX-License-Identifier: MIT
/* One sleep, or as variant "many-sleeps" a lot of short ones. */
#include "loop.h"

static void prepare(void)
{
}

PLANTED void culprit(int ms)
{
	useconds_t each_us = is_variant("many-sleeps") ? 300 : (useconds_t)ms * 1000;

	repeat_for(CLOCK_MONOTONIC, ms)
		usleep(each_us); /* stall */
}
