// SPDX-License-Identifier: MIT
#include "record/probe/events.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/read_file.h"
#include "base/units.h"

#define PMU_PATH "/sys/bus/event_source/devices/uprobe"

/* In an event's config, as the PMU's format files say. */
#define CONFIG_RETPROBE 1
#define CONFIG_SEMAPHORE_SHIFT 32

/* Retired events wait for a pause in forking, unless they are many: each hit passes them all. */
#define PAUSE_NS (200 * NSEC_PER_MSEC)
#define RETIRED_MAX 256

int uprobe_pmu_find(u32 *pmu, struct error *err)
{
	struct buf file = { 0 };
	bool is_known = read_file(&file, PMU_PATH "/type");
	struct text text = buf_text(&file);
	s32 type = 0;

	is_known = is_known && text_take_id(&text, &type);
	buf_release(&file);
	*pmu = (u32)type;
	if (is_known)
		return 0;
	error_describe(err, -ENOENT, "--probe needs uprobes, and there is no " PMU_PATH);
	return error_hint(err, "the kernel needs CONFIG_UPROBE_EVENTS");
}

static int open_event(u32 pmu, const struct uprobe *uprobe, pid_t owner)
{
	char path[sizeof("/proc/self/fd/-2147483648")];
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = pmu,
		.config = uprobe->semaphore_offset << CONFIG_SEMAPHORE_SHIFT |
			  (uprobe_is_return(uprobe) ? CONFIG_RETPROBE : 0),
		.uprobe_path = (uintptr_t)path,
		.probe_offset = uprobe->offset,
	};
	int fd, ret;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", uprobe->file_fd);
	fd = (int)syscall(SYS_perf_event_open, &attr, owner, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, uprobe->program_fd) == 0)
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

static int open_all(struct uprobe_events *events, pid_t owner)
{
	int *fds = xcalloc(events->uprobes->count, sizeof(*fds));

	for (size_t i = 0; i < events->uprobes->count; i++) {
		int fd = open_event(events->pmu, &events->uprobes->items[i], owner);

		if (fd < 0) {
			while (i)
				close(fds[--i]);
			free(fds);
			return fd;
		}
		fds[i] = fd;
	}
	map_put(&events->by_owner, (u32)owner, 0, fds);
	return 0;
}

int uprobe_events_open(struct uprobe_events *events, pid_t owner)
{
	int ret;

	pthread_mutex_lock(&events->lock);
	events->opened_ns = monotonic_ns();
	pthread_mutex_unlock(&events->lock);
	if (sem_wait(&events->turn) < 0)
		return -errno;
	ret = open_all(events, owner);
	sem_post(&events->turn);
	return ret;
}

void uprobe_events_retire(struct uprobe_events *events, pid_t owner)
{
	int *fds = map_remove(&events->by_owner, (u32)owner, 0);

	if (!fds)
		return;
	pthread_mutex_lock(&events->lock);
	for (size_t i = 0; i < events->uprobes->count; i++)
		vec_push(&events->retired, fds[i]);
	pthread_mutex_unlock(&events->lock);
	free(fds);
}

void uprobe_events_rename(struct uprobe_events *events, pid_t owner, pid_t leader)
{
	int *fds = map_remove(&events->by_owner, (u32)owner, 0);

	uprobe_events_retire(events, leader);
	if (fds)
		map_put(&events->by_owner, (u32)leader, 0, fds);
}

/* Then a close is likely to get stuck. With one, it takes recursion. */
static bool may_nest_returns(const struct uprobe_events *events)
{
	size_t returns = 0;

	vec_for_each(uprobe, events->uprobes)
		returns += uprobe_is_return(uprobe);
	return returns > 1;
}

static void set_alarm(time_t interval_s)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { interval_s }, { interval_s } }, NULL);
}

bool uprobe_events_close_retired(struct uprobe_events *events)
{
	bool may_hurry = !may_nest_returns(events);
	int fd = -1;

	pthread_mutex_lock(&events->lock);
	if (events->retired.count > RETIRED_MAX ||
	    (may_hurry && events->retired.count && monotonic_ns() - events->opened_ns > PAUSE_NS))
		fd = events->retired.items[--events->retired.count];
	pthread_mutex_unlock(&events->lock);
	if (fd < 0)
		return false;
	TEMP_FAILURE_RETRY(sem_wait(&events->turn));
	set_alarm(CLOSE_STUCK_S);
	close(fd);
	set_alarm(0);
	sem_post(&events->turn);
	return true;
}
