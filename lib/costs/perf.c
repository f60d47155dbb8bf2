// SPDX-License-Identifier: MIT
/*
 * Costs from perf events. Each thread has a group for the software events, which
 * always run, and one for the hardware's on each kind of core, which may not.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/costs/costs.h"
#include "lib/protocol/perf_group.h"

#define HIGH_FD 1024

struct counter_group {
	uint32_t set;
	unsigned int count;
	int fds[TRACEMARK_COST_COUNT]; /* the leader's first */
	uint64_t ids[TRACEMARK_COST_COUNT]; /* by which we know that they are still ours */
	struct perf_reading start, end;
};

struct thread_counters {
	unsigned int group_count;
	struct counter_group groups[TRACEMARK_CORE_KINDS_MAX + 1];
};

static uint32_t wanted;
static uint32_t core_types[TRACEMARK_CORE_KINDS_MAX];
static unsigned int core_kinds;

static __thread struct thread_counters *counters;

static bool perf_configure(const char *setting)
{
	char *end;

	wanted = (uint32_t)strtoul(setting, &end, 16) & TRACEMARK_COSTS_ALL;
	while (*end == ',' && core_kinds < TRACEMARK_CORE_KINDS_MAX)
		core_types[core_kinds++] = (uint32_t)strtoul(end + 1, &end, 16);
	if (!core_kinds)
		core_kinds = 1;
	return wanted && !*end;
}

/* A daemon may close every descriptor, and then get the same numbers for its own files. */
static bool is_ours(const struct counter_group *group, unsigned int member)
{
	uint64_t id;

	return !syscall(SYS_ioctl, group->fds[member], PERF_EVENT_IOC_ID, &id) &&
	       id == group->ids[member];
}

static void perf_close(void)
{
	if (!counters)
		return;
	for (unsigned int i = 0; i < counters->group_count; i++) {
		const struct counter_group *group = &counters->groups[i];

		for (unsigned int member = 0; member < group->count; member++)
			if (is_ours(group, member))
				syscall(SYS_close, group->fds[member]);
	}
	munmap(counters, sizeof(*counters));
	counters = NULL;
}

/* However many threads there are, the program keeps the lower descriptors for itself. */
static int move_high(int fd)
{
	struct rlimit limit = { .rlim_cur = HIGH_FD };
	int moved;

	getrlimit(RLIMIT_NOFILE, &limit);
	moved = fcntl(fd, F_DUPFD_CLOEXEC,
		      limit.rlim_cur / 2 < HIGH_FD ? (int)(limit.rlim_cur / 2) : HIGH_FD);
	if (moved < 0)
		moved = -errno;
	syscall(SYS_close, fd);
	return moved;
}

static int open_group(uint32_t set, uint32_t core_type)
{
	struct counter_group *group = &counters->groups[counters->group_count];

	if (!set)
		return 0;
	counters->group_count++;
	group->set = set;
	for (; set; set &= set - 1) {
		int fd = perf_group_open(__builtin_ctz(set), core_type,
					 group->count ? group->fds[0] : -1);

		if (fd >= 0)
			fd = move_high(fd);
		if (fd < 0)
			return fd;
		syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &group->ids[group->count]);
		group->fds[group->count++] = fd;
	}
	return perf_group_start(group->fds[0]);
}

static int perf_open(void)
{
	void *memory = mmap(NULL, sizeof(*counters), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int ret;

	if (memory == MAP_FAILED)
		return -ENOMEM;
	counters = memory;
	ret = open_group(wanted & TRACEMARK_COSTS_SOFTWARE, 0);
	for (unsigned int kind = 0; kind < core_kinds && !ret; kind++)
		ret = open_group(wanted & ~TRACEMARK_COSTS_SOFTWARE, core_types[kind]);
	if (ret < 0)
		perf_close();
	return ret;
}

static int perf_resume(void)
{
	int ret = counters ? 0 : perf_open();

	for (unsigned int i = 0; !ret && i < counters->group_count; i++)
		ret = perf_group_read(counters->groups[i].fds[0], &counters->groups[i].start);
	return ret;
}

static void send_counts(void)
{
	uint64_t words[TRACEMARK_COUNTED_HEADER_WORDS + TRACEMARK_COST_COUNT] = { wanted,
										  core_kinds };
	uint64_t *enabled_ns = &words[2], *running_ns = &words[3];
	uint64_t *values = &words[TRACEMARK_COUNTED_HEADER_WORDS];
	int hardware_count = __builtin_popcount(wanted & ~TRACEMARK_COSTS_SOFTWARE);

	for (unsigned int i = 0; i < counters->group_count; i++) {
		const struct counter_group *group = &counters->groups[i];
		bool software = group->set & TRACEMARK_COSTS_SOFTWARE;

		/* In a set, the software counters come last. */
		for (unsigned int member = 0; member < group->count; member++)
			values[(software ? hardware_count : 0) + member] +=
				group->end.value[member] - group->start.value[member];
		if (software)
			continue;
		*enabled_ns = group->end.enabled_ns - group->start.enabled_ns;
		*running_ns += group->end.running_ns - group->start.running_ns;
	}
	tracemark_probe(TRACEMARK_EXT_COUNTED, NULL, words,
			TRACEMARK_COUNTED_HEADER_WORDS + (size_t)__builtin_popcount(wanted), NULL,
			0);
}

/* Reads in the opposite order to perf_resume(), so that the hardware counts the least of us. */
static int perf_stop(void)
{
	if (!counters)
		return 0;
	for (unsigned int i = counters->group_count; i--;) {
		struct counter_group *group = &counters->groups[i];

		if (!is_ours(group, 0) || perf_group_read(group->fds[0], &group->end) < 0 ||
		    group->end.count != group->count) {
			/* This interval is lost; the next has new counters. */
			perf_close();
			tracemark_probe_word(TRACEMARK_EXT_UNCOUNTED, EBADF);
			return 0;
		}
	}
	send_counts();
	return 0;
}

const struct tracemark_cost_source tracemark_costs_perf = {
	.prefix = TRACEMARK_COSTS_PERF,
	.configure = perf_configure,
	.stop = perf_stop,
	.resume = perf_resume,
	.thread_ended = perf_close,
	.forked = perf_close, /* the inherited ones count the parent */
};
