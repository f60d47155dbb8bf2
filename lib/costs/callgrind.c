// SPDX-License-Identifier: MIT
/*
 * Costs from callgrind, under which the recorder has started us.
 *
 * At each edge the thread asks for a dump of its own counts, takes the totals
 * from the end of the dump file and empties it. They then travel like any other
 * marker, with the right thread and time, and nothing piles up on disk.
 * Callgrind counts nothing meanwhile.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/costs/costs.h"

/* Valgrind's client requests are a stable binary interface. */
#define REQUEST_RUNNING_ON_VALGRIND 0x1001
#define REQUEST_DUMP_STATS 0x43540000
#define REQUEST_TOGGLE_COLLECT 0x43540002

#define COLUMN_COUNT (TRACEMARK_COST_BIM + 1)
#define DIGITS_MAX 20
#define TOTALS_KEY "totals:"
#define TOTALS_BYTES_MAX (sizeof(TOTALS_KEY) + COLUMN_COUNT * (DIGITS_MAX + 1) + 2)

static char dump_path[PATH_MAX];
static size_t prefix_length;

/* Threads share the file. Valgrind runs one at a time, so this costs them nothing more. */
static bool dump_busy;

/* Rotations that add up to none, and an exchange with itself: only valgrind sees more in them. */
static inline uintptr_t valgrind_request(uintptr_t request)
{
	volatile uintptr_t arguments[6] = { request };
	uintptr_t result = 0;

#if defined(__x86_64__)
	__asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n\t"
			 "xchgq %%rbx, %%rbx"
			 : "+d"(result)
			 : "a"(arguments)
			 : "cc", "memory");
#elif defined(__i386__)
	__asm__ volatile("roll $3, %%edi; roll $13, %%edi; roll $29, %%edi; roll $19, %%edi\n\t"
			 "xchgl %%ebx, %%ebx"
			 : "+d"(result)
			 : "a"(arguments)
			 : "cc", "memory");
#elif defined(__aarch64__)
	__asm__ volatile(
		"mov x3, %0; mov x4, %1\n\t"
		"ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61\n\t"
		"orr x10, x10, x10; mov %0, x3"
		: "+r"(result)
		: "r"(arguments)
		: "cc", "memory", "x3", "x4");
#else
	(void)arguments;
#endif
	return result;
}

static void sim_forked(void)
{
	char digits[DIGITS_MAX], *to = dump_path + prefix_length;
	size_t count = 0;

	for (pid_t pid = getpid(); pid; pid /= 10)
		digits[count++] = (char)('0' + pid % 10);
	while (count)
		*to++ = digits[--count];
	*to = '\0';
	dump_busy = false;
}

static bool sim_configure(const char *prefix)
{
	prefix_length = strlen(prefix);
	if (prefix_length >= sizeof(dump_path) - DIGITS_MAX ||
	    !valgrind_request(REQUEST_RUNNING_ON_VALGRIND))
		return false;
	memcpy(dump_path, prefix, prefix_length);
	sim_forked();
	return true;
}

/* Reads the end of the file as a string, and empties the file. No call here can be cancelled. */
static int take_tail(char *tail, size_t size)
{
	long fd = syscall(SYS_openat, AT_FDCWD, dump_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	long got;

	if (fd < 0)
		return -errno;
	/* This fails for a shorter file, which is then read from its start. */
	lseek((int)fd, 1 - (off_t)size, SEEK_END);
	got = syscall(SYS_read, fd, tail, size - 1);
	if (got < 0 || ftruncate((int)fd, 0) < 0)
		got = -errno;
	syscall(SYS_close, fd);
	tail[got > 0 ? got : 0] = '\0';
	return got < 0 ? (int)got : 0;
}

static int dump(char *tail, size_t size)
{
	sigset_t all, before;
	int ret;

	/* A handler that never returns would leave the other threads waiting. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	while (__atomic_test_and_set(&dump_busy, __ATOMIC_ACQUIRE))
		sched_yield();
	valgrind_request(REQUEST_DUMP_STATS);
	ret = take_tail(tail, size);
	__atomic_clear(&dump_busy, __ATOMIC_RELEASE);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ret;
}

__attribute__((noinline)) static int send_dump(void)
{
	uint64_t words[1 + COLUMN_COUNT] = { TRACEMARK_COSTS_SIMULATED };
	char tail[TOTALS_BYTES_MAX], *numbers;
	int ret = dump(tail, sizeof(tail));

	if (ret < 0)
		return ret;
	/* The last line; zeroes at its end are left out. */
	numbers = strrchr(tail, ':');
	if (!numbers || !strstr(tail, "\n" TOTALS_KEY))
		return -EPROTO;
	numbers++;
	for (int column = 0; column < COLUMN_COUNT; column++)
		words[1 + column] = strtoull(numbers, &numbers, 10);
	tracemark_probe(TRACEMARK_EXT_SIMULATED, NULL, words, 1 + COLUMN_COUNT, NULL, 0);
	return 0;
}

static int sim_stop(void)
{
	valgrind_request(REQUEST_TOGGLE_COLLECT);
	return send_dump();
}

static int sim_resume(void)
{
	valgrind_request(REQUEST_TOGGLE_COLLECT);
	return 0;
}

const struct tracemark_cost_source tracemark_costs_sim = {
	.prefix = TRACEMARK_COSTS_SIM,
	.configure = sim_configure,
	.stop = sim_stop,
	.resume = sim_resume,
	.forked = sim_forked,
};
