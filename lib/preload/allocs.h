/* SPDX-License-Identifier: MIT */
/* What the hooks of C++'s operators need from those of the malloc family. */
#ifndef TRACEMARK_LIB_PRELOAD_ALLOCS_H
#define TRACEMARK_LIB_PRELOAD_ALLOCS_H

#include "lib/preload/hook.h"

#pragma GCC visibility push(hidden)

/* Returns whether this call is to be recorded. Nested ones are not, until allocs_leave(). */
bool allocs_enter(void);

/* Records memory, unless that is NULL, and returns it. */
void *allocs_leave(bool recorded, void *memory, size_t size, void *caller);

/* The last that the thread recorded. */
extern __thread void *allocs_latest;

#pragma GCC visibility pop

#endif
