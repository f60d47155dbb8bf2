// SPDX-License-Identifier: MIT
/*
 * random_steps TALLY SEED DEPTH [RECORDER]: a tree of processes and threads that mark, and take
 * random steps that are hard on a recording. It must run as root. A process that has changed its
 * user starts programs only if WITH_STRANGERS is set. See test_losses.py.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracemark.h>

#include "scenarios.h"

enum { STEPS = 7, BLOCKS_MAX = 100, THREADS = 3, FILES = 64, NOBODY = 65534 };

/* In the file TALLY, which all the processes map. */
static struct tally {
	uint64_t markers;
	uint64_t strangers; /* programs that started as another user */
} * tally;

static char **arguments;
static unsigned int seed;
static bool is_jailed;

static void take_steps(int depth);

static unsigned int below(unsigned int limit)
{
	return (unsigned int)rand_r(&seed) % limit;
}

static void *mark(void *blocks)
{
	for (long i = 0; i < (long)blocks; i++) {
		TRACEMARK_BLOCK("plain");
		TRACEMARK_BLOCKF("formatted %ld", i);
	}
	__atomic_fetch_add(&tally->markers, 4 * (uint64_t)(long)blocks, __ATOMIC_RELAXED);
	return NULL;
}

static void mark_some(void)
{
	mark((void *)(long)below(BLOCKS_MAX));
}

static void run_threads(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		check(!pthread_create(&threads[i], NULL, mark, (void *)(long)below(BLOCKS_MAX)));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void execute(int depth)
{
	char seed_text[16], depth_text[16];

	if (is_jailed || (getuid() && !getenv("WITH_STRANGERS")))
		return;
	__atomic_fetch_add(&tally->strangers, getuid() != 0, __ATOMIC_RELAXED);
	snprintf(seed_text, sizeof(seed_text), "%u", seed);
	snprintf(depth_text, sizeof(depth_text), "%d", depth);
	syscall(SYS_close_range, 3, FILES - 1, 0); /* the dynamic linker needs one */
	execl(arguments[0], arguments[0], arguments[1], seed_text, depth_text, NULL);
	check(!"exec");
}

static void wait_for(pid_t child)
{
	int status;

	check(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Only the child of this returns. */
static void enter_pid_namespace(void)
{
	pid_t child;

	if (unshare(CLONE_NEWPID) < 0)
		return;
	child = fork();
	if (!child)
		return;
	wait_for(child);
	_exit(0);
}

/* The parent marks meanwhile. first is the child's first step, if any. */
static void run_child(pid_t (*make)(void), void (*first)(int depth), int depth)
{
	unsigned int childs_seed = below(RAND_MAX);
	pid_t child;

	if (!depth)
		return;
	child = make();
	if (!child) {
		seed = childs_seed;
		if (first)
			first(depth - 1);
		take_steps(depth - 1);
		_exit(0);
	}
	mark_some();
	wait_for(child);
}

static void confine(int depth)
{
	switch (below(4)) {
	case 0:
		is_jailed |= chroot(".") == 0;
		break;
	case 1:
		check(setuid(NOBODY) == 0);
		break;
	case 2:
		enter_pid_namespace();
		break;
	default:
		check(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ FILES, FILES }) == 0);
		while (dup(STDERR_FILENO) >= 0)
			;
	}
}

static void take_step(int depth)
{
	switch (below(7)) {
	case 0:
		run_threads();
		break;
	case 1:
		run_child(fork, NULL, depth);
		break;
	case 2:
		run_child(_Fork, NULL, depth);
		break;
	case 3:
		run_child(fork, execute, depth);
		break;
	case 4:
		run_child(fork, confine, depth);
		break;
	case 5:
		closefrom(3);
		break;
	}
	mark_some();
}

static void take_steps(int depth)
{
	for (int i = 0; i < STEPS; i++)
		take_step(depth);
}

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDWR), depth = atoi(argv[3]);
	pid_t recorder = argv[4] ? atoi(argv[4]) : 0;

	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	check(tally != MAP_FAILED && close(fd) == 0);
	arguments = argv;
	seed = (unsigned int)atol(argv[2]);
	for (int i = 0; i < STEPS; i++) {
		if (recorder)
			kill(recorder, below(2) ? SIGSTOP : SIGCONT);
		take_step(depth);
	}
	if (recorder)
		kill(recorder, SIGCONT);
	_exit(0); /* LeakSanitizer needs /proc, and descriptors */
}
