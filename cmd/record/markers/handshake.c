// SPDX-License-Identifier: MIT
#include "record/markers/handshake.h"

#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* The directory keeps other users out. A chmod() afterwards could be led astray by a link. */
static int bind_for_all(int fd, const struct sockaddr_un *address)
{
	mode_t saved = umask(0);
	int ret = bind(fd, (const struct sockaddr *)address, sizeof(*address));

	umask(saved);
	return ret;
}

/*
 * A process that outlives us connects again at each fork and exec, and by then any
 * user may make a directory of our directory's name. So the listener's own name is a
 * secret, given by a rename because /proc/net/unix shows the one that was bound.
 */
int listener_open(struct listener *listener, struct session *session, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char path[sizeof(listener->path)] = { 0 };
	u64 secret;

	_Static_assert(sizeof(listener->path) == sizeof(address.sun_path),
		       "a path must fit a segment");
	if (getrandom(&secret, sizeof(secret), 0) < 0)
		return error_errno(session->err, "cannot name a socket");
	if (snprintf(path, sizeof(path), "%s/%s-%016llx", session->directory, name, secret) >=
	    (int)sizeof(path)) {
		error_describe(session->err, -ENAMETOOLONG, "%s is too long a path for a socket",
			       session->directory);
		return error_hint(session->err, "set TMPDIR to a shorter one");
	}
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", session->directory, name);
	listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->fd < 0)
		return error_errno(session->err, "cannot make a socket");
	memcpy(listener->path, path, sizeof(listener->path));
	if (bind_for_all(listener->fd, &address) < 0 || rename(address.sun_path, path) < 0 ||
	    listen(listener->fd, SOMAXCONN) < 0)
		return error_errno(session->err, "cannot listen on %s", address.sun_path);
	return 0;
}

bool listener_accept(const struct listener *listener, const struct session *session,
		     struct connection *connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	connection->fd = *listener->path ?
				 accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) :
				 -1;
	if (connection->fd < 0)
		return false;
	if (getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    (peer.uid != session->uid && peer.uid != 0)) {
		close(connection->fd);
		return false;
	}
	connection->pid = peer.pid;
	return true;
}

void listener_close(struct listener *listener)
{
	if (*listener->path && listener->fd >= 0)
		close(listener->fd);
	listener->fd = -1;
}

int loss_listener_open(struct loss_listener *listener, struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	u64 random[2];

	listener->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->fd < 0 || getrandom(random, sizeof(random), 0) < 0)
		return error_errno(err, "cannot make a socket");
	snprintf(listener->variable, sizeof(listener->variable), "tracemark-%016llx%016llx",
		 random[0], random[1]);
	memcpy(address.sun_path + 1, listener->variable, LOSS_SOCKET_NAME_BYTES);
	if (bind(listener->fd, (struct sockaddr *)&address, LOSS_SOCKET_ADDRESS_BYTES) < 0 ||
	    setsockopt(listener->fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0)
		return error_errno(err, "cannot listen on an abstract socket");
	return 0;
}

bool loss_listener_receive(const struct loss_listener *listener, pid_t *pid)
{
	struct loss_socket sent;
	struct ucred sender;
	/* The credentials come first, and leave no room for a stranger's descriptors. */
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(sender))];
	struct msghdr message = { .msg_iov = &(struct iovec){ sent.key, sizeof(sent.key) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	if (recvmsg(listener->fd, &message, 0) != sizeof(sent.key) || !CMSG_FIRSTHDR(&message) ||
	    memcmp(sent.key, listener->variable + sizeof(sent.name), sizeof(sent.key)) != 0)
		return false;
	memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(sender));
	*pid = sender.pid;
	return true;
}
