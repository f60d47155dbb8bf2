/* SPDX-License-Identifier: MIT */
/*
 * Runs lib/protocol/min_duration.h on the events from shared memory. Doing it here costs the
 * program no time, and keeps the blocks that it never ends.
 */
#ifndef RECORD_SHM_MIN_DURATION_H
#define RECORD_SHM_MIN_DURATION_H

#include "trace/event.h"

struct sink *min_duration_open(s64 min_duration_ns, struct sink *next);

/* Sends what is still held. */
int min_duration_flush(struct sink *stage);
void min_duration_close(struct sink *stage);

#endif
