/* SPDX-License-Identifier: MIT */
/* What a program says about its memory and its locks. These numbers are stored in .tmk files. */
#ifndef TRACE_MEMORY_LOCK_EVENT_H
#define TRACE_MEMORY_LOCK_EVENT_H

#include "base/types.h"

/* A pool is often carved from malloc's memory, so the two may use one address at once. */
enum heap_kind {
	HEAP_MALLOC = 0,
	HEAP_CUSTOM = 1,
};

/* As the address of a free: a new program starts in this process, with empty heaps. */
#define MEMORY_EVERYTHING 0ULL
/* As the size of an allocation: a realloc() failed, so the thread's last free did not happen. */
#define MEMORY_KEPT (~0ULL)

/* EVENT_ALLOC and EVENT_FREE; model/memory.h makes sense of them. */
struct memory_event {
	u64 address;
	u64 size; /* not for a free */
	u8 heap;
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
