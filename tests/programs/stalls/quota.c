// SPDX-License-Identifier: MIT
/* A cgroup's CPU quota that runs out. */
#include "loop.h"

#define CPU_MAX "/sys/fs/cgroup/stall/cpu.max"

static void prepare(void)
{
}

PLANTED void culprit(int ms)
{
	if (!ms)
		return;
	write_text(CPU_MAX, "10000 100000");
	repeat_for(CLOCK_MONOTONIC, ms)
		spin();
	write_text(CPU_MAX, "max");
}
