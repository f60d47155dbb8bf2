// SPDX-License-Identifier: MIT
/* Lines with known misses, in blocks and outside them, in a thread and around a fork. */
#include "lines.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef UNMARKED
#define TRACEMARK_BLOCK(name)
#else
#include <tracemark.h>
#endif

/* One read miss for each line. */
__attribute__((noinline)) static void scan(size_t lines)
{
	volatile char *memory = untouched(lines);

	for (size_t i = 0; i < lines; i++)
		(void)memory[i * LINE_BYTES]; /* called */
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void sort(void)
{
	TRACEMARK_BLOCK("sort");
	static int numbers[20000];

	for (int i = 0; i < 20000; i++)
		numbers[i] = i * 7919 % 20011;
	qsort(numbers, 20000, sizeof(*numbers), compare);
}

static void *in_thread(void *unused)
{
	TRACEMARK_BLOCK("thread");
	scan(3000);
	return NULL;
}

static void *without_blocks(void *unused)
{
	scan(400);
	return NULL;
}

static void run_thread(void *(*body)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, NULL);
	pthread_join(thread, NULL);
}

static void in_child(void)
{
	TRACEMARK_BLOCK("child");
	scan(5000);
}

static void family(void)
{
	TRACEMARK_BLOCK("parent");
	run_thread(in_thread);
	run_thread(without_blocks);
	scan(2000);
	if (!fork()) {
		in_child();
		exit(0);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	scan(100);
	for (int i = 0; i < 3; i++) {
		TRACEMARK_BLOCK("outer");
		scan_inlined(10000);
		sort();
	}
	if (argc > 1)
		family();
	scan(20);
	return 0;
}
