/* SPDX-License-Identifier: MIT */
/* Why a thread ran or waited, where more is known than its state. */
#ifndef TRACE_REASON_H
#define TRACE_REASON_H

/* These numbers are stored in .tmk files. */
enum reason {
	REASON_UNKNOWN = 0,

	/* Without a CPU. */
	REASON_PREEMPTED = 1,
	REASON_STOPPED = 2, /* by a signal, a debugger or a cgroup's freezer */
	REASON_THROTTLED = 3, /* by a CPU quota */
	REASON_IDLE_EXIT = 4, /* its CPU was slow to wake */

	/* Blocked. */
	REASON_FUTEX = 5,
	REASON_KERNEL_LOCK = 6,
	REASON_PIPE = 7,
	REASON_SOCKET = 8,
	REASON_CHILD = 9,
	REASON_DISK = 10,
	REASON_DEVICE = 11,
	REASON_NETWORK = 12,
	REASON_TIMER = 13,
	REASON_TIMEOUT = 14,

	/* Blocked or running. */
	REASON_PAGE_FAULT = 15,
	REASON_RECLAIM = 16,

	/* Running. */
	REASON_USER = 17,
	REASON_SYSCALL = 18,
	REASON_INTERRUPT = 19,
	REASON_SLOW_CPU = 20,

	/* Behind another thread, with no wake-up to show it. */
	REASON_SPIN = 21,
	REASON_QUEUED = 22,

	REASON_COUNT
};

#endif
