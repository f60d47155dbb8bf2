// SPDX-License-Identifier: MIT
/*
 * sandboxed CALL...: allows itself only those system calls and what it needs itself, on pain of
 * death, and then marks on two threads. See test_sandbox.py.
 */
#include <pthread.h>
#include <seccomp.h>
#include <unistd.h>

#include <tracemark.h>

#include "scenarios.h"

/* Enough for several chunks, and for several ticks of the kernel's clock. */
enum { BLOCKS = 3000, BLOCKS_PER_NAP = 100 };

static pthread_barrier_t barrier;

static void mark(void)
{
	for (int i = 0; i < BLOCKS; i++) {
		TRACEMARK_BLOCK("work");

		if (i % BLOCKS_PER_NAP == 0)
			usleep(1000);
	}
}

/* It never ends, since that takes system calls of libc's. */
static void *mark_in_thread(void *unused)
{
	pthread_barrier_wait(&barrier);
	for (;;) {
		pthread_barrier_wait(&barrier);
		mark();
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void allow(scmp_filter_ctx filter, char *const *calls)
{
	for (; *calls; calls++)
		check(!seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					seccomp_syscall_resolve_name(*calls), 0));
}

static void say(const char *line)
{
	check(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

int main(int argc, char **argv)
{
	static char *const own[] = {
		"read", "write", "exit_group", "futex", "clock_nanosleep", NULL
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	pthread_t thread;
	char line[16];

	pthread_barrier_init(&barrier, NULL, 2);
	check(!pthread_create(&thread, NULL, mark_in_thread, NULL));
	pthread_barrier_wait(&barrier);
	allow(filter, own);
	allow(filter, argv + 1);
	check(!seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) && !seccomp_load(filter));
	say("ready\n");

	/* As "marked obey" does, for support.processes.ask(). */
	while (read(STDIN_FILENO, line, sizeof(line)) > 0) {
		if (line[0] == '2') {
			TRACEMARK_BLOCK("new"); /* two writes, the first for its site */
		} else if (line[0] != '0') {
			pthread_barrier_wait(&barrier);
			mark();
			pthread_barrier_wait(&barrier);
		}
		say(tracemark_enabled() ? "on\n" : "off\n");
	}
	return 0;
}
