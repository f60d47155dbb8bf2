// SPDX-License-Identifier: MIT
/*
 * Costs from callgrind, under which the recorder has started us.
 *
 * At each edge the thread asks for a dump of its own counts, and takes the totals
 * from the end of the dump file. They travel like any other marker, with the right
 * thread and time. The file is then handed over to the recorder, which reads its
 * lines and removes it. Callgrind counts nothing meanwhile.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/costs/costs.h"
#include "lib/costs/valgrind.h"

#define COLUMN_COUNT (TRACEMARK_COST_BIM + 1)
#define DIGITS_MAX 20
#define TOTALS_KEY "totals:"
#define TOTALS_BYTES_MAX (sizeof(TOTALS_KEY) + COLUMN_COUNT * (DIGITS_MAX + 1) + 2)

/* A process has at most two batches of dumps on disk, and then waits for the recorder. */
#define BATCH_BYTES (16 << 20)
#define DISK_BLOCK_BYTES 4096
#define WAIT_MS_MAX 10000

static char dump_path[PATH_MAX], handed_path[PATH_MAX];
static size_t prefix_length;
static bool hands_over;

static struct dump_backlog {
	uint64_t last_id, previous_batch_last_id;
	uint64_t batch_bytes;
	unsigned int waited_ms;
} backlog;

/* Threads share all of the above. Valgrind runs one at a time, so this costs them nothing more. */
static bool dump_busy;

static void put_number(char *to, uint64_t number)
{
	char digits[DIGITS_MAX];
	size_t count = 0;

	for (; number; number /= 10)
		digits[count++] = (char)('0' + number % 10);
	while (count)
		*to++ = digits[--count];
	*to = '\0';
}

static void sim_forked(void)
{
	callgrind_forget_inherited();
	put_number(dump_path + prefix_length, (uint64_t)getpid());
	backlog = (struct dump_backlog){ 0 };
	dump_busy = false;
}

static bool sim_configure(const char *prefix)
{
	prefix_length = strlen(prefix);
	if (prefix_length >= sizeof(dump_path) - (size_t)2 * (DIGITS_MAX + 1) ||
	    !valgrind_request(REQUEST_RUNNING_ON_VALGRIND, NULL))
		return false;
	memcpy(dump_path, prefix, prefix_length);
	put_number(dump_path + prefix_length, (uint64_t)getpid());
	hands_over = secure_getenv(TRACEMARK_DUMPS_VARIABLE);
	return true;
}

static const char *path_of_handed(uint64_t id)
{
	char *end = stpcpy(handed_path, dump_path);

	*end = '.';
	put_number(end + 1, id);
	return handed_path;
}

/* A recorder that has once been waited for in vain is not waited for again until it catches up. */
static bool wait_for_room(void)
{
	static const long millisecond[] = { 0, 1000000 };

	if (backlog.batch_bytes < BATCH_BYTES)
		return true;
	for (; !access(path_of_handed(backlog.previous_batch_last_id), F_OK); backlog.waited_ms++) {
		if (backlog.waited_ms == WAIT_MS_MAX)
			return false;
		syscall(SYS_nanosleep, millisecond, NULL);
	}
	backlog = (struct dump_backlog){ .previous_batch_last_id = backlog.last_id };
	return true;
}

/* Returns the dump's id, or 0. That is the time, since a count would start again after an exec. */
static uint64_t hand_over(uint64_t bytes)
{
	struct timespec now;
	uint64_t id;

	if (!hands_over || !wait_for_room())
		return 0;
	clock_gettime(CLOCK_MONOTONIC, &now);
	id = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	if (id <= backlog.last_id)
		id = backlog.last_id + 1;
	if (rename(dump_path, path_of_handed(id)) < 0)
		return 0;
	backlog.batch_bytes += bytes + DISK_BLOCK_BYTES;
	backlog.last_id = id;
	return id;
}

/* Reads the end of the file, and hands the file over or empties it. Nothing here can be cancelled. */
static int take_dump(char *tail, size_t size, uint64_t *id)
{
	long fd = syscall(SYS_openat, AT_FDCWD, dump_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	off_t skipped;
	long got;

	if (fd < 0)
		return -errno;
	/* This fails for a shorter file, which is then read from its start. */
	skipped = lseek((int)fd, 1 - (off_t)size, SEEK_END);
	got = syscall(SYS_read, fd, tail, size - 1);
	if (got >= 0)
		*id = hand_over(skipped > 0 ? (uint64_t)skipped : 0);
	if (got < 0 || (!*id && ftruncate((int)fd, 0) < 0))
		got = -errno;
	syscall(SYS_close, fd);
	tail[got > 0 ? got : 0] = '\0';
	return got < 0 ? (int)got : 0;
}

static int dump(char *tail, size_t size, uint64_t *id)
{
	sigset_t all, before;
	int ret;

	/* A handler that never returns would leave the other threads waiting. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	while (__atomic_test_and_set(&dump_busy, __ATOMIC_ACQUIRE))
		sched_yield();
	valgrind_request(REQUEST_DUMP_STATS, NULL);
	ret = take_dump(tail, size, id);
	__atomic_clear(&dump_busy, __ATOMIC_RELEASE);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ret;
}

__attribute__((noinline)) static int send_dump(void)
{
	uint64_t words[TRACEMARK_SIMULATED_WORDS] = { TRACEMARK_COSTS_SIMULATED };
	char tail[TOTALS_BYTES_MAX], *numbers;
	int ret = dump(tail, sizeof(tail), &words[TRACEMARK_SIMULATED_DUMP_ID]);

	if (ret < 0)
		return ret;
	/* The last line; zeroes at its end are left out. */
	numbers = strrchr(tail, ':');
	if (!numbers || !strstr(tail, "\n" TOTALS_KEY))
		return -EPROTO;
	numbers++;
	for (int column = 0; column < COLUMN_COUNT; column++)
		words[1 + column] = strtoull(numbers, &numbers, 10);
	words[TRACEMARK_SIMULATED_PID] = (uint64_t)getpid();
	tracemark_probe(TRACEMARK_EXT_SIMULATED, NULL, words, TRACEMARK_SIMULATED_WORDS, NULL, 0);
	return 0;
}

static int sim_stop(void)
{
	valgrind_request(REQUEST_TOGGLE_COLLECT, NULL);
	return send_dump();
}

static int sim_resume(void)
{
	valgrind_request(REQUEST_TOGGLE_COLLECT, NULL);
	return 0;
}

const struct tracemark_cost_source tracemark_costs_sim = {
	.prefix = TRACEMARK_COSTS_SIM,
	.configure = sim_configure,
	.stop = sim_stop,
	.resume = sim_resume,
	.forked = sim_forked,
};
