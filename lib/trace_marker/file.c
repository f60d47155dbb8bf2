/* SPDX-License-Identifier: MIT */
#include "lib/trace_marker/file.h"

#include <errno.h>

#include "lib/core/handshake.h"
#include "lib/trace_marker/top_level.h"

struct marker_file tracemark_marker_file = { .kept.fd = -1 };
static struct kept_descriptor *const kept = &tracemark_marker_file.kept;

void tracemark_marker_open(int fd)
{
	tracemark_keep(kept, tracemark_move_high(fd, true));
}

void tracemark_marker_close(void)
{
	tracemark_let_go(kept);
}

/* Replaces lost_fd, which is no longer ours. Returns the descriptor to use, or -1. */
static int reopen(int lost_fd)
{
	struct handshake handshake;
	int fd, rival = lost_fd;

	if (!compare_swap(&kept->fd, &rival, -1) && rival >= 0)
		return rival;
	fd = tracemark_process.recorder[0] ?
		     tracemark_recorder_join(tracemark_process.recorder, &handshake) :
		     tracemark_top_level_open(false);
	if (fd < 0) {
		if (fd != -EMFILE && fd != -ENFILE)
			tracemark_stop();
		return -1;
	}
	fd = tracemark_move_high(fd, true);
	rival = -1;
	if (tracemark_is_kept(kept, fd) && compare_swap(&kept->fd, &rival, fd))
		return fd;
	syscall(SYS_close, fd);
	return rival;
}

void tracemark_marker_check(uint64_t now_ns)
{
	int fd = load_acquire(&kept->fd);

	if (!tracemark_is_kept(kept, fd))
		reopen(fd);
	store_release(&tracemark_marker_file.checked_at_ns, now_ns);
}

/* An instance cannot be removed while we hold its marker open. */
static void leave_if_recording_ended(void)
{
	static uint64_t asked_at_ns;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);

	if (__atomic_exchange_n(&asked_at_ns, now_ns, __ATOMIC_RELAXED) != now_ns &&
	    tracemark_recorder_is_gone(tracemark_process.recorder)) {
		tracemark_stop();
		tracemark_marker_close();
	}
}

/* After a failed write. The kernel also says EBADF of a good descriptor while tracing is off. */
bool tracemark_marker_recover(int fd, const char *bytes, size_t length)
{
	if (!tracemark_is_kept(kept, fd))
		return write_once(reopen(fd), bytes, length);
	if (tracemark_process.recorder[0])
		leave_if_recording_ended();
	return false;
}
