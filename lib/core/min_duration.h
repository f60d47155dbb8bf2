/* SPDX-License-Identifier: MIT */
/*
 * Runs lib/protocol/min_duration.h in the process, so that a short block costs no write to
 * trace_marker and a short call is never sent. Blocks in shared memory are left to the recorder,
 * which sees those that never end too; here they are only followed, for their annotations' sake.
 */
#ifndef TRACEMARK_LIB_CORE_MIN_DURATION_H
#define TRACEMARK_LIB_CORE_MIN_DURATION_H

#include "lib/core/internal.h"
#include "lib/protocol/clock.h"
#include "lib/protocol/marker_grammar.h"
#include "lib/protocol/min_duration.h"

/* The shared library's filter for this thread, or NULL. See shared_filter.c. */
TRACEMARK_API struct min_duration_filter *tracemark_shared_filter(unsigned int layout);

/* The function hooks look for this in the copy of the library that they are bound to. */
TRACEMARK_API unsigned int tracemark_filter_layout(void);

#pragma GCC visibility push(hidden)

extern __thread struct min_duration_filter *tracemark_thread_filter;

/* These return NULL if there is no memory. */
struct min_duration_filter *tracemark_own_filter(void);
struct min_duration_filter *tracemark_find_filter(void);

/* Unmaps every thread's, when the library is unloaded. */
void tracemark_filters_release(void);

static inline struct min_duration_filter *thread_filter(void)
{
	return likely(tracemark_thread_filter) ? tracemark_thread_filter : tracemark_find_filter();
}

/* A byte more than can be written is held, which shows where to truncate. */
static inline struct held_input held_input_now(const char *name, size_t name_length,
					       const void *data, size_t size)
{
	return (struct held_input){ .ns = clock_ns(CLOCK_MONOTONIC),
				    .name = name,
				    .name_length = min(name_length, MARKER_NAME_BYTES_MAX + 1),
				    .data = data,
				    .size = min(size, TRACEMARK_TEXT_MAX + 1) };
}

held_sender tracemark_send_late;

/* Whether the filter took it. The trace_marker transport gives it begins and ends by itself. */
bool tracemark_filter_mark(const struct mark *mark);

/* These also write what the filter does not take, and return false if that is lost. */
bool tracemark_filter_call(uint64_t location);
bool tracemark_filter_return(uint64_t location);

#pragma GCC visibility pop

#endif
