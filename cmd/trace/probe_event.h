/* SPDX-License-Identifier: MIT */
/* What a program says about its memory and its locks. These numbers are stored in .tmk files. */
#ifndef TRACE_PROBE_EVENT_H
#define TRACE_PROBE_EVENT_H

#include "base/types.h"

/* EVENT_ALLOC and EVENT_FREE. */
struct memory_event {
	u64 address;
	u64 size; /* not for a free */
};

enum lock_op {
	LOCK_WAIT = 0,
	LOCK_ACQUIRED = 1,
	LOCK_RELEASED = 2,
	LOCK_GAVE_UP = 3, /* a try-lock failed, or a timed one ran out */
	LOCK_COND_WAIT = 4,
	LOCK_COND_WOKEN = 5,
};

/* EVENT_LOCK; the event's name is the lock's, if it has one. */
struct lock_event {
	u64 address;
	u8 op;
	bool shared;
};

#endif
