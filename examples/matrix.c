// SPDX-License-Identifier: MIT
/*
 * Adds up one matrix in two orders. The rows lie in memory one after another,
 * so a row-wise walk misses the cache once per 64-byte line, and a column-wise
 * walk misses on each 4-byte cell: 16 times as often.
 *
 *	tracemark record --cache=sim -- build/examples/matrix
 *	tracemark report
 */
#include <stdio.h>

#include <tracemark.h>

enum { SIZE = 1024, ROUNDS = 3 };

/* volatile keeps the compiler from swapping the loops, or reading several cells at once. */
static volatile int matrix[SIZE][SIZE];

static void fill(void)
{
	TRACEMARK_FUNC();

	for (int row = 0; row < SIZE; row++)
		for (int column = 0; column < SIZE; column++)
			matrix[row][column] = row ^ column;
}

static long long sum_rows(void)
{
	TRACEMARK_FUNC();
	long long sum = 0;

	for (int row = 0; row < SIZE; row++)
		for (int column = 0; column < SIZE; column++)
			sum += matrix[row][column];
	return sum;
}

static long long sum_columns(void)
{
	TRACEMARK_FUNC();
	long long sum = 0;

	for (int column = 0; column < SIZE; column++)
		for (int row = 0; row < SIZE; row++)
			sum += matrix[row][column];
	return sum;
}

int main(void)
{
	long long by_rows = 0, by_columns = 0;

	fill();
	for (int round = 0; round < ROUNDS; round++) {
		TRACEMARK_BLOCKF("round %d", round);

		by_rows += sum_rows();
		by_columns += sum_columns();
	}
	printf("by rows %lld, by columns %lld\n", by_rows, by_columns);
	return by_rows != by_columns;
}
