/* SPDX-License-Identifier: MIT */
/* Messages with at most one descriptor, over a Unix socket. */
#ifndef TRACEMARK_LIB_PROTOCOL_FD_PASSING_H
#define TRACEMARK_LIB_PROTOCOL_FD_PASSING_H

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

/* Sends a copy of fd too, unless that is -1. Returns 0 or -errno. */
static inline int send_with_fd(int socket_fd, const void *body, size_t size, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)body, size },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	if (fd < 0)
		message.msg_controllen = 0;
	return sendmsg(socket_fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/*
 * Never waits. Returns the size of the whole message, of which the first size bytes are stored,
 * or -errno: -EMFILE if a descriptor was left behind. The caller owns *fd in any case; it is
 * -1 if none came.
 */
static inline ssize_t receive_with_fd(int socket_fd, void *body, size_t size, int *fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(*fd))];
	struct msghdr message = { .msg_iov = &(struct iovec){ body, size },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  /* Without the padding, which would let a second descriptor in. */
				  .msg_controllen = CMSG_LEN(sizeof(*fd)) };
	ssize_t got = recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT | MSG_TRUNC);
	const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	*fd = -1;
	if (got < 0)
		return -errno;
	if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(rights), sizeof(*fd));
	return message.msg_flags & MSG_CTRUNC ? -EMFILE : got;
}

#endif
