// SPDX-License-Identifier: MIT
/* Reads that miss the page cache. */
#include "cold_file.h"

static int fd;

static void prepare(void)
{
	fd = open_cold_file();
}

PLANTED void culprit(int ms)
{
	char byte;

	repeat_for(CLOCK_MONOTONIC, ms)
		check(pread(fd, &byte, 1, next_offset()) == 1); /* stall */
}
