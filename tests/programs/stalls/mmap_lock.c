// SPDX-License-Identifier: MIT
/* An mmap() that waits for mmap_lock, which another thread holds while it fills a mapping. */
#include "other.h"

#define BYTES_PER_MS (2 * MB)

static char *volatile area;

static __attribute__((noinline)) void other_fill(int ms)
{
	area = fresh_memory(ms * BYTES_PER_MS);
	check(!madvise(area, (size_t)(ms * BYTES_PER_MS), MADV_POPULATE_WRITE));
}

static void await_first_page(void)
{
	unsigned char is_resident = 0;

	while (!area || mincore(area, PAGE, &is_resident) || !is_resident)
		usleep(200);
}

static void prepare(void)
{
	open_pipes();
	start_thread(other_fill);
}

PLANTED void culprit(int ms)
{
	if (!ms)
		return;
	check(send_number(our_end, ms));
	await_first_page();
	check(mmap(NULL, PAGE, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED); /* stall */
}
