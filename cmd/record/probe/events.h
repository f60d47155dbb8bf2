/* SPDX-License-Identifier: MIT */
/*
 * In the follower: the perf events that set the uprobes in each process. An event is opened for
 * one thread, its owner, and holds for all that share its memory for as long as the owner lives.
 */
#ifndef RECORD_PROBE_EVENTS_H
#define RECORD_PROBE_EVENTS_H

#include <pthread.h>
#include <semaphore.h>
#include <sys/types.h>

#include "record/probe/probe.h"

/* A close that takes this long is waiting for the program; see removal.h. */
#define CLOSE_STUCK_S 2

/* Set the first three in a zeroed one, and turn to 1. */
struct uprobe_events {
	const uprobe_list *uprobes;
	u32 pmu;
	pthread_mutex_t lock; /* for retired and opened_ns */
	sem_t turn; /* to open or close; unlike the kernel's lock, a signal ends a wait for it */
	struct map by_owner; /* a descriptor for each uprobe */
	VEC(int) retired;
	s64 opened_ns;
};

/* Finds the number of perf's uprobe PMU. */
int uprobe_pmu_find(u32 *pmu, struct error *err);

/* Returns 0 or -errno, which is -EINTR if a signal came while it waited for a close. */
int uprobe_events_open(struct uprobe_events *events, pid_t owner);

static inline bool uprobe_events_has(const struct uprobe_events *events, pid_t owner)
{
	return map_get(&events->by_owner, (u32)owner, 0);
}

/* The owner has called exec, and has its leader's id from now on. */
void uprobe_events_rename(struct uprobe_events *events, pid_t owner, pid_t leader);

/* The owner, if it is one, has ended. Its events do nothing any more. */
void uprobe_events_retire(struct uprobe_events *events, pid_t owner);

/*
 * Closing an event waits for RCU, for some 50 ms, and meanwhile none can be opened. So another
 * thread calls this, which closes one retired event if that is unlikely to hold anybody up.
 * While it is stuck, the process gets SIGALRM every CLOSE_STUCK_S.
 */
bool uprobe_events_close_retired(struct uprobe_events *events);

#endif
