/* SPDX-License-Identifier: MIT */
/* What the hooks of the malloc family share with those that an allocator calls. */
#ifndef TRACEMARK_LIB_PRELOAD_ALLOCS_H
#define TRACEMARK_LIB_PRELOAD_ALLOCS_H

#include "lib/preload/hook.h"

#pragma GCC visibility push(hidden)

/* Returns whether this call is to be recorded. Nested ones are not, until allocs_leave(). */
bool allocs_enter(void);

/* Records memory, unless that is NULL, and returns it. */
void *allocs_leave(bool recorded, void *memory, size_t size, void *caller);

/* If real_malloc is jemalloc's or tcmalloc's, also records what reaches that by other ways. */
void allocs_watch_allocator(void *real_malloc);

#pragma GCC visibility pop

#endif
