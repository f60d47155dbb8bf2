/* SPDX-License-Identifier: MIT */
/*
 * With --functions, a program that has the static library gets the shared one too. Calls and
 * blocks nest in each other, so the static copy uses the shared copy's --min-duration filter.
 *
 * This is a file of its own so that a static link, to which min_duration.c's reference is weak,
 * leaves it out and finds it at run time.
 */
#include "lib/core/min_duration.h"

struct min_duration_filter *tracemark_shared_filter(unsigned int layout)
{
	return layout == MIN_DURATION_LAYOUT ? tracemark_own_filter() : NULL;
}
