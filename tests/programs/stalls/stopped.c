// SPDX-License-Identifier: MIT
/* Another process stops this one. The variants are "sigstop", "debugger" and "freezer". */
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "other.h"

#define FREEZE "/sys/fs/cgroup/stall/cgroup.freeze"

static void stop(pid_t pid)
{
	if (is_variant("sigstop")) {
		check(!kill(pid, SIGSTOP));
	} else if (is_variant("debugger")) {
		check(!ptrace(PTRACE_SEIZE, pid, 0, 0) && !ptrace(PTRACE_INTERRUPT, pid, 0, 0));
		check(waitpid(pid, NULL, 0) == pid);
	} else {
		write_text("/sys/fs/cgroup/cgroup.procs", "0");
		write_text(FREEZE, "1");
	}
}

static void resume(pid_t pid)
{
	if (is_variant("sigstop"))
		check(!kill(pid, SIGCONT));
	else if (is_variant("debugger"))
		check(!ptrace(PTRACE_DETACH, pid, 0, 0));
	else
		write_text(FREEZE, "0");
}

static void stop_parent(int ms)
{
	stop(getppid());
	usleep((useconds_t)ms * 1000);
	check(send_number(other_end, 0));
	resume(getppid());
}

static void prepare(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	open_pipes();
	start_process(stop_parent);
}

PLANTED void culprit(int ms)
{
	check(!ms || send_number(our_end, ms));
	while (ms && poll(&(struct pollfd){ our_end.in, POLLIN }, 1, 0) < 1)
		spin();
}
