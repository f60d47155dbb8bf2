// SPDX-License-Identifier: MIT
/* A child that takes long to exit. */
#include <sys/wait.h>

#include "other.h"

static void prepare(void)
{
}

PLANTED void culprit(int ms)
{
	pid_t pid = ms ? fork() : -1;

	if (!pid) {
		prctl(PR_SET_NAME, other_name);
		other_work(ms);
		_exit(0);
	}
	check(!ms || waitpid(pid, NULL, 0) == pid); /* stall */
}
