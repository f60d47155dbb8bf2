/* SPDX-License-Identifier: MIT */
/*
 * --min-duration for shared memory: a stage that holds each begin back, and at
 * its end sends one EVENT_SPAN or nothing. Doing it here costs the program no
 * time, and keeps the blocks that it never ends.
 */
#ifndef RECORD_SHM_MIN_DURATION_H
#define RECORD_SHM_MIN_DURATION_H

#include "trace/event.h"

struct sink *min_duration_open(s64 min_duration_ns, struct sink *next);

/* Sends the begins that are still held. */
int min_duration_flush(struct sink *stage);
void min_duration_close(struct sink *stage);

#endif
