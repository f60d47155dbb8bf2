// SPDX-License-Identifier: MIT
/* Touches of a mapped file that miss the page cache. */
#include "cold_file.h"

static char *file;

static void prepare(void)
{
	file = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, open_cold_file(), 0);
	check(file != MAP_FAILED && !madvise(file, FILE_SIZE, MADV_RANDOM));
}

PLANTED void culprit(int ms)
{
	repeat_for(CLOCK_MONOTONIC, ms)
		check(file[next_offset()] == 1); /* stall */
}
