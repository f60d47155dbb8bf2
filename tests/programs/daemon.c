// SPDX-License-Identifier: MIT
/* Steps that cut a process off from its recorder, for test_losses.py. */
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <signal.h>
#include <unistd.h>

#include <tracemark.h>

#include "scenarios.h"

enum { BLOCKS = 100, NOBODY = 65534, FILES = 64 };

static void mark(long blocks)
{
	for (long i = 0; i < blocks; i++) {
		TRACEMARK_BLOCK("work");
	}
}

static void wait_for_child(void)
{
	int status;

	check(wait(&status) > 0 && status == 0);
}

static void mark_in_child(pid_t child, long blocks)
{
	check(child >= 0);
	if (child)
		return;
	mark(blocks);
	_exit(0);
}

static void fork_and_mark(void)
{
	mark_in_child(fork(), BLOCKS);
	wait_for_child();
}

/* The current folder has no way to the recorder in it. */
static void jail(void)
{
	check(chroot(".") == 0);
}

static void take_all_descriptors(void)
{
	check(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ FILES, FILES }) == 0);
	while (dup(STDERR_FILENO) >= 0)
		;
}

static void chroot_close(void)
{
	jail();
	closefrom(3);
	mark(BLOCKS);
}

static void chroot_fork(void)
{
	jail();
	fork_and_mark();
}

static void chroot_new_pids(void)
{
	jail();
	check(unshare(CLONE_NEWPID) == 0);
	fork_and_mark();
}

/* As a container's runtime does it: the namespace's first process never marks. */
static void chroot_container(void)
{
	jail();
	if (!syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0)) {
		fork_and_mark();
		_exit(0);
	}
	wait_for_child();
}

static void setuid_fork(void)
{
	check(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
	fork_and_mark();
}

static void no_descriptors(void)
{
	take_all_descriptors();
	fork_and_mark();
}

static void close_and_no_descriptors(void)
{
	closefrom(3);
	take_all_descriptors();
	mark(BLOCKS);
}

/* The argument is how many blocks the parent and the child each mark, side by side. */
static void mark_beside(pid_t child)
{
	mark_in_child(child, atol(scenario_arguments[0]));
	mark(atol(scenario_arguments[0]));
	wait_for_child();
}

static void bare_fork(void)
{
	mark_beside(_Fork());
}

static void bare_clone(void)
{
	mark_beside((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void *mark_in_thread(void *unused)
{
	mark(BLOCKS);
	return unused;
}

static void bare_fork_thread_first(void)
{
	pid_t child = _Fork();
	pthread_t thread;

	if (!child)
		check(!pthread_create(&thread, NULL, mark_in_thread, NULL) &&
		      !pthread_join(thread, NULL));
	mark_beside(child);
}

/* The child marks long after its parent has gone, and says when it is done. */
static void detach(void)
{
	jail();
	if (fork())
		return;
	usleep(300000);
	mark(BLOCKS);
	puts("done");
}

/* The argument is how many children it has, one after another. */
static void server(void)
{
	take_all_descriptors();
	for (long i = atol(scenario_arguments[0]); i; i--) {
		if (!fork()) {
			TRACEMARK_ASYNC_BEGIN("request", 1);
			TRACEMARK_ASYNC_END("request", 1);
			_exit(0);
		}
		wait_for_child();
	}
}

/* The argument is how many. */
static void sites(void)
{
	for (unsigned int line = (unsigned int)atol(scenario_arguments[0]); line; line--) {
		const struct tracemark_site site = { "work", "sites", "daemon.c", line };

		tracemark_leave(&site, tracemark_begin(&site));
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(chroot_close),
		SCENARIO(chroot_fork),
		SCENARIO(chroot_new_pids),
		SCENARIO(chroot_container),
		SCENARIO(setuid_fork),
		SCENARIO(no_descriptors),
		SCENARIO(close_and_no_descriptors),
		SCENARIO(bare_fork),
		SCENARIO(bare_clone),
		SCENARIO(bare_fork_thread_first),
		SCENARIO(detach),
		SCENARIO(server),
		SCENARIO(sites),
		{ 0 },
	};

	mark(BLOCKS);
	run_scenario(scenarios, argv);
	_exit(0); /* LeakSanitizer needs /proc, and descriptors */
}
