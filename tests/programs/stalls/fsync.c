// SPDX-License-Identifier: MIT
/* Saving a file safely, several times over. */
#include "loop.h"

static int fd;

static void prepare(void)
{
	check((fd = open("saved", O_WRONLY | O_CREAT | O_TRUNC, 0600)) >= 0);
}

PLANTED void culprit(int ms)
{
	static const char data[4 * PAGE];

	repeat_for(CLOCK_MONOTONIC, ms) {
		check(write(fd, data, sizeof(data)) > 0);
		check(!fsync(fd)); /* stall */
	}
}
