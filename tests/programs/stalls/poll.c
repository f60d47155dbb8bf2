// SPDX-License-Identifier: MIT
/* A poll() for input that never comes. */
#include <poll.h>

#include "other.h"

static void prepare(void)
{
	open_pipes();
}

PLANTED void culprit(int ms)
{
	check(!poll(&(struct pollfd){ our_end.in, POLLIN }, 1, ms)); /* stall */
}
