// SPDX-License-Identifier: MIT
/*
 * For tests/unit/symbols.c. Prints the run-time addresses of a function and of a variable, an
 * address that an inlined call returns to, and the lines of the two calls that lead there.
 * Then it waits for the end of its input.
 */
#include <stdio.h>

#ifndef OUTER
#define OUTER outer
#endif

static int table[4] = { 1 };
static void *return_address;
static int inner_line, outer_line;

__attribute__((noinline)) static int note_caller(int line)
{
	return_address = __builtin_return_address(0);
	return line;
}

__attribute__((always_inline)) static inline int inner(int line)
{
	inner_line = note_caller(__LINE__);
	return line;
}

__attribute__((noinline)) static void OUTER(void)
{
	outer_line = inner(__LINE__);
}

int main(void)
{
	OUTER();
	printf("%p %p %p %d %d\n", (void *)OUTER, (void *)table, return_address, inner_line,
	       outer_line);
	fflush(stdout);
	getchar();
	return 0;
}
