// SPDX-License-Identifier: MIT
/*
 * Makes instrumented calls in bursts, and prints the nanoseconds that one took
 * in the median burst. The pauses let a recorder keep up, so that none is dropped.
 *
 *	calls_bench BURSTS CALLS PAUSE_US
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))

static __attribute__((noinline)) void leaf(void)
{
	__asm__ volatile("");
}

static UNTRACED double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static UNTRACED int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	long bursts, calls;
	double *costs;

	if (argc != 4)
		return 2;
	bursts = strtol(argv[1], NULL, 10);
	calls = strtol(argv[2], NULL, 10);
	costs = calloc((size_t)bursts, sizeof(*costs));
	for (long burst = 0; burst < bursts; burst++) {
		double start = now_ns();

		for (long call = 0; call < calls; call++)
			leaf();
		costs[burst] = (now_ns() - start) / (double)calls;
		usleep((useconds_t)strtol(argv[3], NULL, 10));
	}
	qsort(costs, (size_t)bursts, sizeof(*costs), ascending);
	printf("%.2f\n", costs[bursts / 2]);
	free(costs);
	return 0;
}
