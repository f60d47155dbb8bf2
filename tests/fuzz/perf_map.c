// SPDX-License-Identifier: MIT
/* The names that a JIT compiler leaves in /tmp/perf-PID.map, read as the file grows. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "support/fuzz.h"
#include "symbols/perf_map.h"

static void append_and_look_up(int fd, const u8 *data, size_t size, struct perf_map *map)
{
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	perf_map_name(map, 0, S64_MAX);
	vec_for_each(function, &map->functions.by_start)
		if (!perf_map_name(map, function->end - 1, S64_MIN).len)
			abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct perf_map map = { getpid() };
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", map.pid);
	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	append_and_look_up(fd, data, size / 2, &map);
	append_and_look_up(fd, data + size / 2, size - size / 2, &map);
	close(fd);
	unlink(path);
	perf_map_release(&map);
	return 0;
}
