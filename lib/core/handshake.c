/* SPDX-License-Identifier: MIT */
#include "lib/core/handshake.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/protocol/clock.h"
#include "lib/protocol/fd_passing.h"

/* A recorder that is stopped or stuck holds the program up no longer than this. */
#define TIMEOUT_MS 5000
#define NSEC_PER_MSEC 1000000

static int connect_to(const char *socket_path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int ret;

	if (fd < 0)
		return -errno;
	memcpy(address.sun_path, socket_path, strnlen(socket_path, sizeof(address.sun_path) - 1));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

static bool await_answer(int fd)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), waited_ms = 0;
	struct pollfd answer = { .fd = fd, .events = POLLIN };

	while (waited_ms < TIMEOUT_MS) {
		if (poll(&answer, 1, (int)(TIMEOUT_MS - waited_ms)) > 0)
			return true;
		waited_ms = (clock_ns(CLOCK_MONOTONIC) - start_ns) / NSEC_PER_MSEC;
	}
	return false;
}

static int receive(int socket_fd, struct handshake *handshake)
{
	ssize_t ret;
	int fd;

	*handshake = (struct handshake){ 0 };
	if (!await_answer(socket_fd))
		return -ETIMEDOUT;
	ret = receive_with_fd(socket_fd, handshake, sizeof(*handshake), &fd);
	if (fd >= 0)
		return fd;
	return ret < 0 ? (int)ret : -EPROTO;
}

/* A marker is no cancellation point, so these two keep the calls above from being one. */
int tracemark_recorder_join(const char *socket_path, struct handshake *handshake)
{
	int cancel_state, socket_fd, ret;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	ret = socket_fd = connect_to(socket_path);
	if (socket_fd >= 0) {
		ret = receive(socket_fd, handshake);
		close(socket_fd);
	}
	pthread_setcancelstate(cancel_state, NULL);
	return ret;
}

bool tracemark_recorder_is_gone(const char *socket_path)
{
	int cancel_state, fd;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	fd = connect_to(socket_path);
	if (fd >= 0)
		close(fd);
	pthread_setcancelstate(cancel_state, NULL);
	return fd == -ENOENT || fd == -ECONNREFUSED;
}
