// SPDX-License-Identifier: MIT
#include "record/probe/removal.h"

#include <sys/ptrace.h>
#include <unistd.h>

#include "record/process/procfs.h"

#define PAUSE_US 200000

struct removal {
	const struct uprobe_events *events;
	sem_t closed; /* posted for each event */
};

static void interrupt_threads(pid_t owner)
{
	pid_list threads = { 0 };

	proc_list_threads(owner, &threads);
	vec_for_each(tid, &threads) {
		ptrace(PTRACE_SEIZE, *tid, NULL, NULL); /* unless it is ours already */
		ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL);
	}
	vec_release(&threads);
}

void uprobes_pause_program(const struct uprobe_events *events)
{
	map_for_each(slot, &events->by_owner)
		interrupt_threads((pid_t)slot->a);
	usleep(PAUSE_US);
}

/* The end of this thread lets them go on. */
static void *pause_if_stuck(void *context)
{
	struct removal *removal = context;
	const struct uprobe_events *events = removal->events;
	struct timespec deadline;

	for (size_t left = events->by_owner.count * events->uprobes->count; left; left--) {
		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec += CLOSE_STUCK_S;
		if (sem_clockwait(&removal->closed, CLOCK_MONOTONIC, &deadline) < 0) {
			uprobes_pause_program(events);
			break;
		}
	}
	return NULL;
}

void uprobes_remove(const struct uprobe_events *events)
{
	struct removal removal = { events };
	pthread_t watchdog;
	bool is_watched;

	sem_init(&removal.closed, 0, 0);
	is_watched = pthread_create(&watchdog, NULL, pause_if_stuck, &removal) == 0;
	map_for_each(slot, &events->by_owner) {
		for (size_t i = 0; i < events->uprobes->count; i++) {
			close(((int *)slot->value)[i]);
			sem_post(&removal.closed);
		}
	}
	if (is_watched)
		pthread_join(watchdog, NULL);
}
