// SPDX-License-Identifier: MIT
/* First touches of memory. As variant "reclaim", in a cgroup that has none to spare. */
#include "loop.h"

#define BATCH (32 * PAGE)
#define MEMORY_HIGH "/sys/fs/cgroup/stall/memory.high"

static char *next;

static void prepare(void)
{
	next = fresh_memory(8192 * MB);
}

/* Lowering the limit below the use would reclaim in that write. */
static void limit_to_current_use(void)
{
	int fd = open("/sys/fs/cgroup/stall/memory.current", O_RDONLY);
	char bytes[32] = "";

	check(fd >= 0 && read(fd, bytes, sizeof(bytes) - 1) > 0 && !close(fd));
	write_text(MEMORY_HIGH, bytes);
}

PLANTED void culprit(int ms)
{
	bool is_limited = ms && is_variant("reclaim");

	if (is_limited)
		limit_to_current_use();
	repeat_for(is_limited ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, ms)
		next = (char *)memset(next, 1, BATCH) + BATCH; /* stall */
	if (is_limited)
		write_text(MEMORY_HIGH, "max");
}
