// SPDX-License-Identifier: MIT
/* A child of vfork() that works before it exits, which keeps its parent asleep. */
#undef INLINED /* a function that calls vfork() cannot be */
#include "other.h"

static void prepare(void)
{
}

PLANTED void culprit(int ms)
{
	/* NOLINTBEGIN(clang-analyzer-*fork): the misuse is the stall */
	if (ms && !vfork()) { /* stall */
		prctl(PR_SET_NAME, other_name);
		other_work(ms);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*fork) */
}
