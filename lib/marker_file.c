/* SPDX-License-Identifier: MIT */
/*
 * The trace_marker descriptor. The program may close it and reuse its number,
 * and to check before every write would cost a third system call. So it has a
 * number that the program can hardly get, and is checked after a failed write
 * and once in every tick of the kernel's clock.
 */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core.h"
#include "ticks.h"
#include "welcome.h"

static struct kept_descriptor marker = { .fd = -1 };
static uint64_t checked_at_ns, recorder_asked_at_ns;

void tracemark_marker_open(int fd)
{
	tracemark_keep(&marker, tracemark_move_high(fd, true));
}

void tracemark_marker_close(void)
{
	tracemark_let_go(&marker);
}

/* Replaces lost_fd, which is no longer ours. Returns the descriptor to use, or -1. */
static int reopen(int lost_fd)
{
	struct welcome welcome;
	int fd;

	if (!compare_swap(&marker.fd, &lost_fd, -1) && lost_fd >= 0)
		return lost_fd;
	fd = tracemark_process.recorder[0] ?
		     tracemark_recorder_join(tracemark_process.recorder, &welcome) :
		     tracemark_top_level_open(false);
	if (fd < 0) {
		if (fd != -EMFILE && fd != -ENFILE)
			tracemark_stop();
		return -1;
	}
	fd = tracemark_move_high(fd, true);
	lost_fd = -1;
	if (tracemark_is_kept(&marker, fd) && compare_swap(&marker.fd, &lost_fd, fd))
		return fd;
	syscall(SYS_close, fd);
	return lost_fd;
}

/* An instance cannot be removed while we hold its marker open. */
static void leave_if_recording_ended(uint64_t now_ns)
{
	if (!tracemark_process.recorder[0] ||
	    __atomic_exchange_n(&recorder_asked_at_ns, now_ns, __ATOMIC_RELAXED) == now_ns)
		return;
	if (tracemark_recorder_is_gone(tracemark_process.recorder)) {
		tracemark_stop();
		tracemark_marker_close();
	}
}

/* Not write(), which is a cancellation point. A short write is not retried: it would be two. */
static bool write_once(int fd, const char *bytes, size_t length)
{
	return fd >= 0 && syscall(SYS_write, fd, bytes, length) >= 0;
}

bool tracemark_marker_send(const char *bytes, size_t length)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	bool is_due = load_acquire(&checked_at_ns) != now_ns;
	int fd = load_acquire(&marker.fd);

	if (unlikely(is_due)) {
		if (!tracemark_is_kept(&marker, fd))
			fd = reopen(fd);
		store_release(&checked_at_ns, now_ns);
	}
	if (likely(write_once(fd, bytes, length)))
		return true;

	/* The kernel also says EBADF while tracing is paused. */
	if (!tracemark_is_kept(&marker, fd))
		return write_once(reopen(fd), bytes, length);
	leave_if_recording_ended(now_ns);
	return false;
}
