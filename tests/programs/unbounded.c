// SPDX-License-Identifier: MIT
/*
 * usage: unbounded KIND COUNT
 *
 * Does COUNT times something that a recorder might remember for ever. Prints the recorder's
 * private memory in KiB near the start and at the end, and then asks for a snapshot.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tracemark.h>
#include <tracemark/gpuvis.h>

#define ROUND 2000
#define STACK_BITS 48
#define SPINS 100000
#define PAUSE_US 2000
#define CATCH_UP_US 200000

static void print_recorder_memory(void)
{
	char line[256];
	FILE *status;

	usleep(CATCH_UP_US);
	snprintf(line, sizeof(line), "/proc/%d/status", getppid());
	status = fopen(line, "r");
	if (!status)
		exit(EXIT_FAILURE);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "RssAnon:", strlen("RssAnon:")))
			printf("%ld\n", strtol(line + strlen("RssAnon:"), NULL, 10));
	fclose(status);
}

static void mark_site(struct tracemark_site site)
{
	tracemark_begin(&site);
	tracemark_end(&site);
}

static volatile long sink;

static void descend(long number, int bits);

/* The additions keep the calls from being tail calls, and the two functions from being merged. */
__attribute__((noinline)) static void zero(long number, int bits)
{
	descend(number, bits);
	sink += 2;
}

__attribute__((noinline)) static void one(long number, int bits)
{
	descend(number, bits);
	sink += 1;
}

__attribute__((noinline)) static void spin(void)
{
	for (int i = 0; i < SPINS; i++)
		sink++;
}

/* Spins under a stack that spells the number in binary, with the highest bit innermost. */
static void descend(long number, int bits)
{
	if (!bits)
		spin();
	else if (number & 1)
		one(number >> 1, bits - 1);
	else
		zero(number >> 1, bits - 1);
}

static void step(const char *kind, long number)
{
	char name[64];

	snprintf(name, sizeof(name), "request %ld", number);
	if (!strcmp(kind, "async")) {
		TRACEMARK_ASYNC_BEGIN("request", number);
	} else if (!strcmp(kind, "begin")) {
		TRACEMARK_BEGIN("request");
	} else if (!strcmp(kind, "thread-name")) {
		TRACEMARK_THREAD_NAME("%s", name);
	} else if (!strcmp(kind, "gpuvis")) {
		GPUVIS_TRACE_BLOCK(name);
	} else if (!strcmp(kind, "stack")) {
		TRACEMARK_COUNTER("number", number);
		descend(number, STACK_BITS);
	} else if (!strcmp(kind, "name")) {
		mark_site((struct tracemark_site){ .name = name });
	} else {
		mark_site((struct tracemark_site){
			.name = name, .function = name, .file = "script" });
	}
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	TRACEMARK_BEGIN("session");
	for (long number = 1; number <= count; number++) {
		step(argv[1], number);
		if (number % ROUND == 0)
			usleep(PAUSE_US);
		if (number == ROUND || number == count)
			print_recorder_memory();
	}
	tracemark_snapshot();
	return EXIT_SUCCESS;
}
