// SPDX-License-Identifier: MIT
/*
 * The loops that markers.py times.
 *
 *	markers THREADS BATCH LOOP...   prints each loop's median ns per pass, taking turns
 *	markers paced PER_SECOND SECONDS LOOP   runs it at a steady rate, and prints how long
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tracemark.h>

#include "lib/core/handshake.h"
#include "lib/core/internal.h"
#include "lib/protocol/cycle_counter.h"
#include "lib/protocol/handshake.h"

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "markers_lttng.h"
#endif

enum { ROUNDS = 201, LOOPS_MAX = 8, THREADS_MAX = 2, STEPS_PER_SECOND = 500 };

#define keep(value) __asm__ volatile("" : : "r"(value) : "memory")

static int marker_fd = -1;
static const char *volatile lod = "high";

static void block(int count)
{
	for (int i = 0; i < count; i++) {
		TRACEMARK_BLOCK("draw");
		keep(i);
	}
}

static void formatted(int count)
{
	for (int i = 0; i < count; i++) {
		TRACEMARK_BLOCKF("draw mesh %d lod %s", i, lod);
		keep(i);
	}
}

static void two_reads(int count)
{
	for (int i = 0; i < count; i++) {
		keep(ticks_read());
		keep(ticks_read());
	}
}

static void print(int count)
{
	char text[64];

	for (int i = 0; i < count; i++)
		keep(snprintf(text, sizeof(text), "draw mesh %d lod %s", i, lod));
}

static void write_marker(const char *text)
{
	if (write(marker_fd, text, strlen(text)) < 0) {
		perror("markers: trace_marker");
		exit(1);
	}
}

static void two_writes(int count)
{
	for (int i = 0; i < count; i++) {
		write_marker("B|12345|draw");
		write_marker("E|12345");
	}
}

static void one_write(int count)
{
	for (int i = 0; i < count; i++)
		write_marker("draw (lduration=-1234)");
}

#ifdef WITH_LTTNG
static void lttng(int count)
{
	for (int i = 0; i < count; i++) {
		lttng_ust_tracepoint(bench, begin, "draw");
		keep(i);
		lttng_ust_tracepoint(bench, end);
	}
}
#endif

static const struct loop {
	const char *name;
	void (*run)(int count);
} loops[] = {
	{ "block", block },    { "formatted", formatted },   { "two_reads", two_reads },
	{ "snprintf", print }, { "two_writes", two_writes }, { "one_write", one_write },
#ifdef WITH_LTTNG
	{ "lttng", lttng },
#endif
};

static const struct loop *chosen[LOOPS_MAX];
static int chosen_count, batch;
static double ns_per_pass[LOOPS_MAX][THREADS_MAX * ROUNDS];
static pthread_barrier_t together;

/* The pauses let a recorder keep up on a machine with few cores. */
static void *measure(void *first_result)
{
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < chosen_count; i++) {
			uint64_t start_ns;

			pthread_barrier_wait(&together);
			start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
			chosen[i]->run(batch);
			ns_per_pass[i][(size_t)first_result + round] =
				(double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / batch;
		}
		usleep(2000);
	}
	return NULL;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void compare_loops(size_t thread_count)
{
	pthread_t threads[THREADS_MAX];

	pthread_barrier_init(&together, NULL, thread_count);
	for (size_t i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, measure, (void *)(i * ROUNDS));
	for (size_t i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < chosen_count; i++) {
		qsort(ns_per_pass[i], thread_count * ROUNDS, sizeof(double), by_value);
		printf("%s %.3f\n", chosen[i]->name, ns_per_pass[i][thread_count * ROUNDS / 2]);
	}
}

static void run_paced(long per_second, long seconds)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	for (long step = 1; step <= seconds * STEPS_PER_SECOND; step++) {
		uint64_t due_ns = start_ns + (uint64_t)step * (1000000000 / STEPS_PER_SECOND);
		struct timespec due = { (time_t)(due_ns / 1000000000),
					(long)(due_ns % 1000000000) };

		chosen[0]->run((int)(per_second / STEPS_PER_SECOND));
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
	printf("seconds %.3f\n", (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / 1e9);
}

int main(int argc, char **argv)
{
	if (argc < 4 || argc > 3 + LOOPS_MAX)
		return 2;
	for (int arg = 3; arg < argc; arg++)
		for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++)
			if (strcmp(argv[arg], loops[i].name) == 0)
				chosen[chosen_count++] = &loops[i];
	if (!chosen_count)
		return 2;
	if (strcmp(argv[1], "paced") == 0) {
		run_paced(atol(argv[2]), atol(argv[3]));
		return 0;
	}

	/* The bare writes go to the very file that the library writes to. */
	if (getenv(HANDSHAKE_VARIABLE))
		marker_fd = tracemark_recorder_join(getenv(HANDSHAKE_VARIABLE),
						    &(struct handshake){ 0 });
	batch = atoi(argv[2]);
	compare_loops(atoi(argv[1]) > 1 ? THREADS_MAX : 1);
	return 0;
}
