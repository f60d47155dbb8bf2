/* SPDX-License-Identifier: MIT */
#include "lib/trace_marker/file.h"

#include <errno.h>

#include "lib/core/handshake.h"
#include "lib/trace_marker/top_level.h"

struct marker_file tracemark_marker_file = { .kept.fd = -1 };
static struct kept_descriptor *const kept = &tracemark_marker_file.kept;

static struct recording_status *recording;
static bool needs_fstat, is_cut_off;

/*
 * Tells trace_marker from the program's files without fstat(), which a seccomp filter may punish.
 * read() gives EINVAL for a file that is open for reading but has no way to be read, and for any
 * other stops at the bad address. The few others of that kind, such as epoll's, take no writes.
 */
static bool is_unreadable(int fd)
{
	return syscall(SYS_read, fd, -(long)PAGE_BYTES_MAX, 0L) < 0 && errno == EINVAL;
}

static bool is_ours(int fd)
{
	return load_relaxed(&needs_fstat) ? tracemark_is_kept(kept, fd) : is_unreadable(fd);
}

void tracemark_marker_open(int fd, struct recording_status *status)
{
	needs_fstat = !is_unreadable(fd);
	tracemark_keep(kept, tracemark_move_high(fd, true));
	recording = status;
	if (status)
		store_release(&tracemark_process.losses, &status->losses);
}

void tracemark_marker_close(void)
{
	tracemark_let_go(kept);
	if (recording)
		munmap(recording, sizeof(*recording));
	recording = NULL;
}

int tracemark_marker_fd(void)
{
	int fd = load_acquire(&kept->fd);

	return fd >= 0 && is_ours(fd) ? fd : -1;
}

static bool recording_is_over(void)
{
	return recording && load_relaxed(&recording->expires_ns) < clock_ns(CLOCK_REALTIME_COARSE);
}

static int open_again(void)
{
	struct handshake handshake;
	int fd;

	if (load_relaxed(&is_cut_off))
		return -1;
	fd = tracemark_process.recorder[0] ?
		     tracemark_recorder_join(tracemark_process.recorder, &handshake) :
		     tracemark_top_level_open(false);
	if (fd < 0 && fd != -EMFILE && fd != -ENFILE && fd != -EAGAIN)
		store_relaxed(&is_cut_off, true);
	return fd;
}

/* Replaces lost_fd, which is no longer ours. Returns the descriptor to use, or -1. */
static int reopen(int lost_fd)
{
	int fd, rival = lost_fd;

	if (!compare_swap(&kept->fd, &rival, -1) && rival >= 0)
		return rival;
	fd = open_again();
	if (fd < 0)
		return load_acquire(&kept->fd);
	fd = tracemark_move_high(fd, true);
	rival = -1;
	if (tracemark_is_kept(kept, fd) && compare_swap(&kept->fd, &rival, fd)) {
		store_relaxed(&needs_fstat, !is_unreadable(fd));
		return fd;
	}
	syscall(SYS_close, fd);
	return rival;
}

void tracemark_marker_check(uint64_t now_ns)
{
	int fd = load_acquire(&kept->fd);

	if (fd >= 0 && !is_ours(fd))
		reopen(fd);
	store_release(&tracemark_marker_file.checked_at_ns, now_ns);
}

/*
 * An instance cannot be removed while we hold its marker open. A marker that is under way then
 * finds no descriptor, and must not ask for another: a seccomp filter may punish socket().
 */
static void leave_if_recording_ended(int fd)
{
	if (!recording_is_over())
		return;
	store_relaxed(&is_cut_off, true);
	tracemark_stop();
	if (compare_swap(&kept->fd, &fd, -1))
		syscall(SYS_close, fd);
}

/* Markers stay on for as long as somebody counts those that are lost. */
static void go_without_descriptor(bool is_marker)
{
	if (is_marker)
		tracemark_lose(LOSS_UNREACHABLE);
	if (load_relaxed(&is_cut_off) && (!recording || recording_is_over()))
		tracemark_stop();
}

/* After a failed write. The kernel also says EBADF of a good descriptor while tracing is off. */
bool tracemark_marker_recover(int fd, const char *bytes, size_t length, bool is_marker)
{
	if (errno == EBADF ? is_ours(fd) : tracemark_is_kept(kept, fd)) {
		leave_if_recording_ended(fd);
		return false;
	}
	fd = reopen(fd);
	if (fd >= 0 && write_once(fd, bytes, length))
		return true;
	go_without_descriptor(is_marker);
	return false;
}
