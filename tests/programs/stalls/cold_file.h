/* SPDX-License-Identifier: MIT */
/* A file of which nothing is in the page cache. */
#ifndef STALLS_COLD_FILE_H
#define STALLS_COLD_FILE_H

#include "loop.h"

#define FILE_SIZE (32 * MB)

static inline int open_cold_file(void)
{
	static char data[MB];
	int fd = open("cold", O_RDWR | O_CREAT | O_TRUNC, 0600);

	check(fd >= 0);
	memset(data, 1, sizeof(data));
	for (long size = 0; size < FILE_SIZE; size += MB)
		check(write(fd, data, MB) == MB);
	check(!fsync(fd) && !unlink("cold"));
	check(!posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	check(!posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM));
	return fd;
}

/* Visits every page once. */
static inline long next_offset(void)
{
	static long offset;

	offset = (offset + 1021 * PAGE) % FILE_SIZE;
	return offset;
}

#endif
