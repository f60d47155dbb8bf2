/* SPDX-License-Identifier: MIT */
/*
 * The trace_marker descriptor. The program may close it and reuse its number,
 * and to check before every write would cost a third system call. So it has a
 * number that the program can hardly get, and is checked after a failed write
 * and once in every tick of the kernel's clock.
 */
#ifndef TRACEMARK_LIB_TRACE_MARKER_FILE_H
#define TRACEMARK_LIB_TRACE_MARKER_FILE_H

#include <sys/syscall.h>
#include <unistd.h>

#include "lib/core/guarded_fd.h"
#include "lib/core/internal.h"
#include "lib/protocol/clock.h"

#pragma GCC visibility push(hidden)

struct marker_file {
	struct kept_descriptor kept;
	uint64_t checked_at_ns;
};

extern struct marker_file tracemark_marker_file;

/* Takes fd, and the recording's status if there is one. */
void tracemark_marker_open(int fd, struct recording_status *status);
void tracemark_marker_close(void);

/* The descriptor if the program has left it alone, or else -1. */
int tracemark_marker_fd(void);

void tracemark_marker_check(uint64_t now_ns);
bool tracemark_marker_recover(int fd, const char *bytes, size_t length, bool is_marker);

/* Not write(), which is a cancellation point. A short write is not retried: it would be two. */
static inline bool write_once(int fd, const char *bytes, size_t length)
{
	return syscall(SYS_write, fd, bytes, length) >= 0;
}

/* A line that cannot be written counts as lost only if it is a marker of the program's. */
static inline bool marker_file_write(const char *bytes, size_t length, bool is_marker)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	int fd;

	if (unlikely(load_acquire(&tracemark_marker_file.checked_at_ns) != now_ns))
		tracemark_marker_check(now_ns);
	fd = load_acquire(&tracemark_marker_file.kept.fd);
	return likely(write_once(fd, bytes, length)) ||
	       tracemark_marker_recover(fd, bytes, length, is_marker);
}

#pragma GCC visibility pop

#endif
