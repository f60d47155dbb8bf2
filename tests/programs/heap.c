// SPDX-License-Identifier: MIT
/* Known allocations for "record --allocs". The first argument names a scenario. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracemark.h>

#define HANDOVERS 3000

static void *volatile kept;
static void *mailbox;

static inline __attribute__((always_inline)) void inlined_leak(void)
{
	kept = malloc(12345);
}

static __attribute__((noinline)) void leak(void)
{
	TRACEMARK_BLOCK("leak");

	inlined_leak();
}

static void peak(void)
{
	TRACEMARK_BLOCK("outer");
	void *first = malloc(1000), *second;

	{
		TRACEMARK_BLOCK("inner");

		second = malloc(3000);
		free(malloc(500));
	}
	free(first);
	free(second);
	TRACEMARK_MESSAGE("all freed");
	free(malloc(2000));
}

static void family(void)
{
	TRACEMARK_BLOCK("family");
	void *memory = NULL;

	free(NULL);
	free(calloc(10, 10));
	free(reallocarray(realloc(realloc(NULL, 1), 20), 100, 3));
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): glibc takes this for a free */
	kept = realloc(malloc(4000), 0);
	if (posix_memalign(&memory, 64, 50000) == 0)
		free(memory);
	free(aligned_alloc(64, 640000));
	free(memalign(64, 7000000));
	free(valloc(80000000));
	free(pvalloc(900000000));
}

static void failures(void)
{
	TRACEMARK_BLOCK("failures");
	volatile size_t too_much = SIZE_MAX / 2;

	kept = malloc(777);
	errno = 0;
	if (realloc(kept, too_much) || errno != ENOMEM || malloc(too_much) || calloc(too_much, 4))
		abort();
}

static void *consume(void *unused)
{
	for (int i = 0; i < HANDOVERS; i++) {
		void *memory;

		while (!(memory = __atomic_exchange_n(&mailbox, NULL, __ATOMIC_ACQ_REL)))
			sched_yield();
		free(memory);
	}
	return unused;
}

/* Too large for a thread's own cache, so that an address comes straight back to the producer. */
static void hand_over(void)
{
	pthread_t consumer;

	pthread_create(&consumer, NULL, consume, NULL);
	for (int i = 0; i < HANDOVERS; i++) {
		TRACEMARK_BLOCK("produce");
		void *memory = malloc(2048);

		while (__atomic_load_n(&mailbox, __ATOMIC_ACQUIRE))
			sched_yield();
		__atomic_store_n(&mailbox, memory, __ATOMIC_RELEASE);
	}
	pthread_join(consumer, NULL);
}

static void pool(void)
{
	TRACEMARK_BLOCK("pool");
	char *arena = malloc(4096);

	TRACEMARK_ALLOC(arena, 16);
	TRACEMARK_FREE(arena);
	TRACEMARK_ALLOC_STACK(arena, 32);
	TRACEMARK_ALLOC(NULL, 64);
	kept = arena;
}

static void fork_and_exec(char *self)
{
	TRACEMARK_BLOCK("parent");

	kept = malloc(1111);
	if (fork() == 0) {
		free(kept);
		kept = malloc(2222);
		execl(self, self, "leak", NULL);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *scenario = argv[1];

	if (strcmp(scenario, "leak") == 0)
		leak();
	else if (strcmp(scenario, "peak") == 0)
		peak();
	else if (strcmp(scenario, "family") == 0)
		family();
	else if (strcmp(scenario, "failures") == 0)
		failures();
	else if (strcmp(scenario, "threads") == 0)
		hand_over();
	else if (strcmp(scenario, "pool") == 0)
		pool();
	else if (strcmp(scenario, "exec") == 0)
		fork_and_exec(argv[0]);
	else if (strcmp(scenario, "dlerror") == 0)
		return dlopen("/no/such/library", RTLD_NOW) || !(kept = valloc(1)) || !dlerror();
	return 0;
}
