/* SPDX-License-Identifier: MIT */
/* The trace_marker transport: each marker is encoded, and written in one system call. */
#ifndef TRACEMARK_LIB_TRACE_MARKER_WRITE_H
#define TRACEMARK_LIB_TRACE_MARKER_WRITE_H

#include "lib/core/internal.h"
#include "lib/protocol/min_duration.h"

#pragma GCC visibility push(hidden)

void tracemark_marker_set_pid(pid_t pid);
bool tracemark_marker_write(const struct mark *mark);

/* The same for a block with no text, but faster. The first returns the block's token. */
uint64_t tracemark_marker_begin(const struct tracemark_site *site);
void tracemark_marker_end(const struct tracemark_site *site);

void tracemark_marker_write_late_begin(const struct held *block);
bool tracemark_marker_write_tid_key(int fd, uint64_t tid_key);

#pragma GCC visibility pop

#endif
