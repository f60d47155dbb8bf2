// SPDX-License-Identifier: MIT
/* Blocks that take known steps on the mock PMU. The first argument chooses something else. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <tracemark.h>
#include <unistd.h>

#define THREADS 64
#define EMPTY_BLOCKS 1000

/* From fake_pmu.c. */
__attribute__((weak)) void fake_pmu_run(int kind, bool counted, uint64_t steps);
__attribute__((weak)) void fake_pmu_sleep(uint64_t steps);

#define BLOCK(name, ...)               \
	do {                           \
		TRACEMARK_BLOCK(name); \
		__VA_ARGS__;           \
	} while (0)

static void on_each_kind(void)
{
	for (int i = 0; i < 10; i++) {
		BLOCK("first", fake_pmu_run(0, true, 50); fake_pmu_sleep(500);
		      fake_pmu_run(0, true, 50));
		BLOCK("second", fake_pmu_run(1, true, 100));
		BLOCK("both", fake_pmu_run(0, true, 30); fake_pmu_run(1, true, 70));
	}
}

static void multiplexed(void)
{
	for (int i = 0; i < 10; i++) {
		BLOCK("quarter", fake_pmu_run(0, true, 25); fake_pmu_run(0, false, 75));
		BLOCK("never", fake_pmu_run(0, false, 100));
		BLOCK("always", fake_pmu_run(0, true, 100));
	}
}

/* All but the first child run no fork handlers, and the last leaves without a marker. */
static int forks(void)
{
	int failed = 0, status;

	TRACEMARK_BLOCK("parent");
	for (int raw = 0; raw < 2; raw++) {
		if (!(raw ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork())) {
			BLOCK("child", fake_pmu_run(0, true, 100));
			_exit(0);
		}
		wait(&status);
		failed |= status;
	}
	if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		exit(0);
	wait(&status);
	fake_pmu_run(0, true, 7);
	return failed || status;
}

static pthread_barrier_t begun, done;

static void *work(void *unused)
{
	BLOCK("work", fake_pmu_run(0, true, 1));
	pthread_barrier_wait(&begun);
	pthread_barrier_wait(&done);
	return NULL;
}

/* Prints its limit on open files, and how many it can open while its threads have counters. */
static void open_files(rlim_t hard_limit)
{
	struct rlimit limit = { 1024, hard_limit };
	pthread_t threads[THREADS];
	int count = 0, first = -1, fd;

	setrlimit(RLIMIT_NOFILE, &limit);
	pthread_barrier_init(&begun, NULL, 2);
	pthread_barrier_init(&done, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++) {
		pthread_create(&threads[i], NULL, work, NULL);
		pthread_barrier_wait(&begun);
	}
	for (; (fd = open("/dev/null", O_RDONLY)) >= 0; count++)
		first = first < 0 ? fd : first;
	close(first);
	pthread_barrier_wait(&done);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	getrlimit(RLIMIT_NOFILE, &limit);
	printf("%d %d\n", (int)limit.rlim_cur, count);
}

/* Prints the size of the kernel's table of descriptors, in a child and then in its parent. */
static void print_table_sizes(void)
{
	char line[256];
	FILE *status;

	if (fork())
		wait(NULL);
	status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "FDSize:", 7))
			fputs(line + 7, stdout);
	fclose(status);
}

/* The calls of getppid() show strace where the blocks are. */
static void empty_blocks(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, 4096 });
	BLOCK("opening");
	getppid();
	for (int i = 0; i < EMPTY_BLOCKS; i++)
		BLOCK("empty");
	getppid();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "forks"))
		return forks();
	if (!strcmp(mode, "multiplexed"))
		multiplexed();
	else if (!strcmp(mode, "files"))
		open_files((rlim_t)atoi(argv[2]));
	else if (!strcmp(mode, "table"))
		print_table_sizes();
	else if (!strcmp(mode, "empty"))
		empty_blocks();
	else
		on_each_kind();
	return 0;
}
