// SPDX-License-Identifier: MIT
/* A system call that computes for long. */
#include <sys/random.h>

#include "loop.h"

static char bytes[MB];

static void prepare(void)
{
	memset(bytes, 1, sizeof(bytes));
}

PLANTED void culprit(int ms)
{
	repeat_for(CLOCK_THREAD_CPUTIME_ID, ms)
		check(getrandom(bytes, sizeof(bytes), 0) > 0); /* stall */
}
