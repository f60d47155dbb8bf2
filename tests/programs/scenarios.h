/* SPDX-License-Identifier: MIT */
/* A test program that runs the scenario named by its first argument. */
#ifndef TESTS_SCENARIOS_H
#define TESTS_SCENARIOS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef __GLIBC__
#define closefrom(fd) syscall(SYS_close_range, fd, ~0U, 0)
#endif

struct scenario {
	const char *name;
	void (*run)(void);
};

#define SCENARIO(function)          \
	{                           \
#function, function \
	}

#define check(condition)                                                                \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			exit(1);                                                        \
		}                                                                       \
	} while (0)

/* The arguments after the scenario's name. */
static char **scenario_arguments;

/* The list ends in an empty one. */
static inline int run_scenario(const struct scenario *scenarios, char **argv)
{
	while (argv[1] && scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
		scenarios++;
	check(argv[1] && scenarios->name);
	scenario_arguments = argv + 2;
	setvbuf(stdout, NULL, _IOLBF, 0);
	scenarios->run();
	return 0;
}

#endif
