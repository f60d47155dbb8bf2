/* SPDX-License-Identifier: MIT */
#include "lib/core/handshake.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/protocol/clock.h"
#include "lib/protocol/fd_passing.h"

/* The answer comes from a process that does nothing else, but even that can be frozen. */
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

static struct recording_status *receive_status(int socket_fd)
{
	struct handshake repeated;
	int fd = receive(socket_fd, &repeated);
	void *status;

	if (fd < 0)
		return NULL;
	status = mmap(NULL, sizeof(struct recording_status), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		      0);
	close(fd);
	return status == MAP_FAILED ? NULL : status;
}

/* A marker is no cancellation point, so these functions keep the calls above from being one. */
int tracemark_recorder_join_with_status(const char *socket_path, struct handshake *handshake,
					struct recording_status **status)
{
	int cancel_state, socket_fd, ret;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	ret = socket_fd = connect_to(socket_path);
	if (socket_fd >= 0)
		ret = receive(socket_fd, handshake);
	if (status)
		*status = ret >= 0 && handshake->status_follows ? receive_status(socket_fd) : NULL;
	if (socket_fd >= 0)
		close(socket_fd);
	pthread_setcancelstate(cancel_state, NULL);
	return ret;
}

int tracemark_recorder_join(const char *socket_path, struct handshake *handshake)
{
	return tracemark_recorder_join_with_status(socket_path, handshake, NULL);
}

void tracemark_recorder_report_loss(void)
{
	const struct loss_socket *to = &tracemark_process.loss_socket;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int cancel_state, fd = to->name[0] ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

	if (fd < 0)
		return;
	memcpy(address.sun_path + 1, to->name, sizeof(to->name));
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sendto(fd, to->key, sizeof(to->key), MSG_DONTWAIT | MSG_NOSIGNAL,
	       (struct sockaddr *)&address, LOSS_SOCKET_ADDRESS_BYTES);
	close(fd);
	pthread_setcancelstate(cancel_state, NULL);
}

void tracemark_lose(enum loss_cause cause)
{
	struct loss_counts *losses = load_acquire(&tracemark_process.losses);
	static bool reported;

	if (losses)
		add_relaxed(&losses->by_cause[cause], 1);
	else if (!__atomic_exchange_n(&reported, true, __ATOMIC_RELAXED))
		tracemark_recorder_report_loss();
}
