// SPDX-License-Identifier: MIT
/*
 * Preload this for a CPU whose hardware counters all count page faults.
 *
 *   FAKE_PMU_SLOTS    how many it counts at once; 0 for no PMU
 *   FAKE_PMU_PERCENT  for how much of the time a group runs
 *   FAKE_PMU_SYSFS    a folder in place of /sys, for a hybrid CPU with perf types 4 and 10
 *
 * Like AMD's, it has no counters for writes or for the last-level cache.
 */
#define _FILE_OFFSET_BITS 64
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NS_PER_FAULT 1000

static long (*real_syscall)(long number, ...);

static int setting(const char *name, int otherwise)
{
	const char *value = getenv(name);

	return value ? atoi(value) : otherwise;
}

int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	typeof(glob) *real_glob = dlsym(RTLD_NEXT, "glob64");
	const char *sysfs = getenv("FAKE_PMU_SYSFS");
	char moved[4096];

	if (strncmp(pattern, "/sys/bus/event_source", strlen("/sys/bus/event_source")) != 0)
		return real_glob(pattern, flags, on_error, found);
	snprintf(moved, sizeof(moved), "%s%s", sysfs ? sysfs : "/dev/null",
		 pattern + strlen("/sys"));
	return real_glob(moved, flags, on_error, found);
}

static int refusal(const struct perf_event_attr *attr, int members)
{
	uint64_t core_type = attr->config >> 32;
	int slots = setting("FAKE_PMU_SLOTS", 6);

	if (!slots || (getenv("FAKE_PMU_SYSFS") ? core_type != 4 && core_type != 10 : core_type))
		return ENOENT;
	if (attr->type == PERF_TYPE_HW_CACHE &&
	    ((uint8_t)attr->config == PERF_COUNT_HW_CACHE_LL || (uint8_t)(attr->config >> 8) != 0))
		return ENOENT;
	return members > slots ? EINVAL : 0;
}

static long open_event(struct perf_event_attr attr, int leader, long flags)
{
	static __thread int members;

	if (attr.type != PERF_TYPE_SOFTWARE) {
		members = leader < 0 ? 1 : members + 1;
		errno = refusal(&attr, members);
		if (errno)
			return -1;
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	}
	return real_syscall(SYS_perf_event_open, &attr, 0, -1, leader, flags);
}

/* count, enabled, running, values. Time passes by page faults, so that it is the same each run. */
static void retime(int fd, uint64_t *reading)
{
	uint64_t id;

	if (real_syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) < 0)
		return;
	reading[1] = (reading[3] + 1) * NS_PER_FAULT;
	reading[2] = reading[1] * setting("FAKE_PMU_PERCENT", 100) / 100;
}

long syscall(long number, ...)
{
	long a[6], result;
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(args, long);
	va_end(args);
	if (!real_syscall)
		real_syscall = dlsym(RTLD_NEXT, "syscall");
	if (number == SYS_perf_event_open)
		return open_event(*(struct perf_event_attr *)a[0], (int)a[3], a[4]);
	result = real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (number == SYS_read && result > 0)
		retime((int)a[0], (uint64_t *)a[1]);
	return result;
}
