/* SPDX-License-Identifier: MIT */
#include "lib/trace_marker/top_level.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static const char *const mount_points[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

/* These files hold 0, 1, or X for "some". One that cannot be read counts as off. */
static bool switch_is_on(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	char value = '0';

	if (fd < 0)
		return false;
	if (read(fd, &value, 1) != 1)
		value = '0';
	close(fd);
	return value == '1' || value == 'X';
}

static int open_marker(const char *mount_point, bool only_if_recording)
{
	int directory = open(mount_point, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd;

	if (directory < 0)
		return -errno;
	/* The right to read makes the descriptor easier to know again: see file.c. */
	fd = openat(directory, "trace_marker", O_RDWR | O_CLOEXEC);
	if (fd < 0 && errno != ENOENT)
		fd = openat(directory, "trace_marker", O_WRONLY | O_CLOEXEC);
	if (fd < 0) {
		fd = -errno;
	} else if (only_if_recording && !(switch_is_on(directory, "tracing_on") &&
					  switch_is_on(directory, "events/enable"))) {
		close(fd);
		fd = -ENODATA;
	}
	close(directory);
	return fd;
}

int tracemark_top_level_open(bool only_if_recording)
{
	int cancel_state, fd = -ENOENT;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	for (size_t i = 0; fd == -ENOENT && i < sizeof(mount_points) / sizeof(*mount_points); i++)
		fd = open_marker(mount_points[i], only_if_recording);
	pthread_setcancelstate(cancel_state, NULL);
	return fd;
}
