// SPDX-License-Identifier: MIT
/* A softirq that keeps this CPU for long; it needs tests/guest/softirq.c. */
#include <stdio.h>

#include "loop.h"

static void prepare(void)
{
}

PLANTED void culprit(int ms)
{
	char text[16];

	if (!ms)
		return;
	snprintf(text, sizeof(text), "%d", ms);
	write_text("/sys/module/softirq/parameters/busy_ms", text);
	repeat_for(CLOCK_MONOTONIC, ms)
		spin();
}
