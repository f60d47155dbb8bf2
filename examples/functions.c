// SPDX-License-Identifier: MIT
/*
 * A block for every call, with no macro and no library:
 *
 *	cc -g -finstrument-functions examples/functions.c -o functions
 *	tracemark record --functions -- ./functions
 */
#include <stdio.h>

#define LIMIT 1000

static int divides(int divisor, int number)
{
	return number % divisor == 0;
}

static int is_prime(int number)
{
	for (int divisor = 2; divisor * divisor <= number; divisor++)
		if (divides(divisor, number))
			return 0;
	return 1;
}

static int count_primes(int limit)
{
	int count = 0;

	for (int number = 2; number < limit; number++)
		count += is_prime(number);
	return count;
}

int main(void)
{
	printf("%d primes below %d\n", count_primes(LIMIT), LIMIT);
	return 0;
}
