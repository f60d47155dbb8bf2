// SPDX-License-Identifier: MIT
/*
 * A real-time loop, one of whose periods begins late: a thread of higher priority has the CPU when
 * it is due. With a command, that runs in place of the loop. Either way, all share one CPU.
 */
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <tracemark.h>
#include <unistd.h>

#define MS 1000000LL
#define PERIOD_NS (4 * MS)
#define PERIODS 100
#define LATE_PERIOD 60
#define HOG_NS (60 * MS)

static long long start_ns;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void sleep_until(long long ns)
{
	struct timespec until = { ns / (1000 * MS), ns % (1000 * MS) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void become(const char *name, int priority)
{
	pthread_setname_np(pthread_self(), name);
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ priority })) {
		fputs("cannot get a real-time priority\n", stderr);
		exit(EXIT_FAILURE);
	}
}

static void *hog(void *unused)
{
	become("hog", 30);
	sleep_until(start_ns + LATE_PERIOD * PERIOD_NS - PERIOD_NS / 2);
	for (long long end_ns = now_ns() + HOG_NS; now_ns() < end_ns;)
		;
	return NULL;
}

/* Prints the worst lateness that it measured itself. */
static int run_periods(void)
{
	long long worst_ns = 0;

	become("audio", 20);
	for (int i = 0; i < PERIODS; i++) {
		long long due_ns = start_ns + i * PERIOD_NS, late_ns;

		sleep_until(due_ns);
		late_ns = now_ns() - due_ns;
		worst_ns = late_ns > worst_ns ? late_ns : worst_ns;
		TRACEMARK_BLOCK("period");
	}
	printf("%lld\n", worst_ns);
	return EXIT_SUCCESS;
}

static int run_command(char **argv)
{
	int status;
	pid_t pid;

	if (posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) || waitpid(pid, &status, 0) < 0)
		return EXIT_FAILURE;
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	cpu_set_t cpus;

	alarm(20);
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	start_ns = now_ns() + 200 * MS;
	pthread_create(&thread, NULL, hog, NULL);
	return argc > 1 ? run_command(argv + 1) : run_periods();
}
