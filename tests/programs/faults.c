// SPDX-License-Identifier: MIT
/* Page faults on known lines. It is built with and without its markers. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <tracemark.h>
#include <unistd.h>

static char *fresh(size_t bytes)
{
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

__attribute__((noinline)) static void touch(size_t pages)
{
	size_t page = (size_t)getpagesize();
	volatile char *memory = fresh(pages * page);

	for (size_t i = 0; i < pages; i++)
		memory[i * page] = 1; /* faults here */
}

static void *clear(void *unused)
{
	TRACEMARK_BLOCK("clear");
	size_t bytes = 2000 * (size_t)getpagesize();
	char *memory = fresh(bytes);

	memset(memory, 1, bytes); /* faults in libc */
	munmap(memory, bytes);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	TRACEMARK_BEGIN("outer");
	touch(1000);
	TRACEMARK_BEGIN("inner");
	touch(4000);
	TRACEMARK_END("inner");
	TRACEMARK_END("outer");
	pthread_create(&thread, NULL, clear, NULL);
	pthread_join(thread, NULL);
	return 0;
}
