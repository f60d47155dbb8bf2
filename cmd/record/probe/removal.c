// SPDX-License-Identifier: MIT
#include "record/probe/removal.h"

#include <sys/ptrace.h>
#include <unistd.h>

#include "record/process/procfs.h"

#define PAUSE_US 200000

struct removal {
	const struct uprobe_events *events;
	size_t closed;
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
	size_t closed;

	do {
		closed = __atomic_load_n(&removal->closed, __ATOMIC_RELAXED);
		sleep(CLOSE_STUCK_S);
	} while (closed != __atomic_load_n(&removal->closed, __ATOMIC_RELAXED));
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	uprobes_pause_program(removal->events);
	return NULL;
}

void uprobes_remove(const struct uprobe_events *events)
{
	struct removal removal = { events };
	pthread_t watchdog;
	bool is_watched = pthread_create(&watchdog, NULL, pause_if_stuck, &removal) == 0;

	map_for_each(slot, &events->by_owner) {
		for (size_t i = 0; i < events->uprobes->count; i++) {
			close(((int *)slot->value)[i]);
			__atomic_fetch_add(&removal.closed, 1, __ATOMIC_RELAXED);
		}
	}
	if (is_watched) {
		pthread_cancel(watchdog);
		pthread_join(watchdog, NULL);
	}
}
