/* SPDX-License-Identifier: MIT */
#include "lib/core/guarded_fd.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/core/internal.h"

/* The kernel's table grows to hold the highest number, and every fork copies it. */
#define HIGH_FD 1000
#define HIGHEST_FD 4000
#define FDS_PER_COPY 16 /* room for several copies of the library */
#define RAISED_LIMIT_MAX 8192 /* a process that another thread starts meanwhile inherits it */

/*
 * Above the soft limit lie numbers that neither open() nor dup2() can give the program. Another
 * thread may set the limit meanwhile, often to the hard one: ours differs, so that we can tell.
 * Ours must not depend on the soft limit, or two of our threads would take each other for that one.
 */
static int copy_above_limit(int fd, const struct rlimit *limit)
{
	struct rlimit raised = { min(limit->rlim_max, (rlim_t)RAISED_LIMIT_MAX) - 1,
				 limit->rlim_max };
	struct rlimit before, meanwhile;
	int copy;

	if (limit->rlim_cur > HIGHEST_FD || limit->rlim_cur >= raised.rlim_cur ||
	    prlimit(0, RLIMIT_NOFILE, &raised, &before) < 0)
		return -1;
	copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit->rlim_cur);
	if (prlimit(0, RLIMIT_NOFILE, &before, &meanwhile) == 0 &&
	    meanwhile.rlim_cur != raised.rlim_cur)
		setrlimit(RLIMIT_NOFILE, &meanwhile);
	return copy;
}

/* Returns the descriptor's new number, one that the program is unlikely ever to use. */
int tracemark_move_high(int fd, bool out_of_reach)
{
	rlim_t wanted = out_of_reach ? HIGHEST_FD : HIGH_FD;
	struct rlimit limit;
	int copy = -1;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur < 2 * FDS_PER_COPY)
		return fd;
	if (out_of_reach)
		copy = copy_above_limit(fd, &limit);
	if (copy < 0)
		copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)min(wanted, limit.rlim_cur - FDS_PER_COPY));
	if (copy < 0)
		return fd;
	syscall(SYS_close, fd);
	return copy;
}

/*
 * Grows the kernel's table of descriptors past the soft limit. Once there are threads, that waits
 * for an RCU grace period, and for all those milliseconds they would see the limit raised.
 */
void tracemark_prepare_out_of_reach(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);

	if (fd >= 0)
		syscall(SYS_close, tracemark_move_high(fd, true));
}

/* Whether the program would have to raise its limit, or open thousands of files, to get fd. */
bool tracemark_is_remote(int fd)
{
	struct rlimit limit;

	return fd >= HIGHEST_FD ||
	       (fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd >= limit.rlim_cur);
}

void tracemark_keep(struct kept_descriptor *kept, int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	kept->device = status.st_dev;
	kept->inode = status.st_ino;
	store_release(&kept->fd, fd);
}

/* Whether fd is the file that was kept. */
bool tracemark_is_kept(const struct kept_descriptor *kept, int fd)
{
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == kept->device &&
	       status.st_ino == kept->inode;
}

/* Closes the descriptor, unless the number has become the program's. */
void tracemark_let_go(struct kept_descriptor *kept)
{
	int fd = __atomic_exchange_n(&kept->fd, -1, __ATOMIC_ACQ_REL);

	if (tracemark_is_kept(kept, fd))
		syscall(SYS_close, fd);
}
