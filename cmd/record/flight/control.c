// SPDX-License-Identifier: MIT
#include "record/flight/control.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/protocol/fd_passing.h"

#define LISTEN_BACKLOG 16

/* The recording waits meanwhile, so a client must speak, and listen, at once. */
#define TIMEOUT_MS 250

struct reply {
	u8 is_last;
	struct error content; /* a code of 0 is a message, or success */
};

struct address {
	struct sockaddr_un un;
	socklen_t size;
};

static struct address address_of(uid_t owner, const char *name)
{
	struct address address = { .un.sun_family = AF_UNIX };
	int len = snprintf(address.un.sun_path + 1, sizeof(address.un.sun_path) - 1,
			   "tracemark/%u/%.*s", owner, CONTROL_NAME_MAX, name);

	address.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len);
	return address;
}

static bool peer_is_trusted(int connection, uid_t owner)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == owner || !peer.uid);
}

int control_listen(uid_t owner, const char *name, struct error *err)
{
	struct address address = address_of(owner, name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && !bind(fd, (struct sockaddr *)&address.un, address.size) &&
	    !listen(fd, LISTEN_BACKLOG))
		return fd;
	if (errno == EADDRINUSE) {
		error_describe(err, -errno, "a recorder named \"%s\" is running already", name);
		error_hint(err, "end it with \"tracemark stop\", or choose another --name");
	} else {
		error_describe_errno(err, "cannot make the control socket");
	}
	if (fd >= 0)
		close(fd);
	return error_code(err);
}

static bool receive_request(struct control_request *request)
{
	struct pollfd readable = { request->connection, POLLIN };
	char verb;

	if (TEMP_FAILURE_RETRY(poll(&readable, 1, TIMEOUT_MS)) != 1 ||
	    receive_with_fd(request->connection, &verb, sizeof(verb), &request->file) !=
		    sizeof(verb))
		return false;
	request->verb = (enum control_verb)verb;
	return verb == CONTROL_SNAPSHOT || verb == CONTROL_STOP;
}

static void close_request(struct control_request *request)
{
	if (request->file >= 0)
		close(request->file);
	close(request->connection);
	request->connection = request->file = -1;
}

bool control_accept(int listener, uid_t owner, struct control_request *request)
{
	for (int tries = 0; tries < LISTEN_BACKLOG; tries++) {
		bool trusted;

		request->file = -1;
		request->connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (request->connection < 0)
			break;
		trusted = peer_is_trusted(request->connection, owner);
		if (trusted && receive_request(request))
			return true;
		close_request(request);
		/* That may have taken time; a stranger takes none. */
		if (trusted)
			break;
	}
	return false;
}

static void send_reply(int connection, bool is_last, int code, const char *text, const char *hint)
{
	struct reply reply;

	memset(&reply, 0, sizeof(reply));
	reply.is_last = is_last;
	reply.content.code = code;
	snprintf(reply.content.message, sizeof(reply.content.message), "%s", text);
	snprintf(reply.content.hint, sizeof(reply.content.hint), "%s", hint);
	if (poll(&(struct pollfd){ connection, POLLOUT }, 1, TIMEOUT_MS) == 1)
		send(connection, &reply, sizeof(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void control_say(const struct control_request *request, const char *message)
{
	send_reply(request->connection, false, 0, message, "");
}

void control_answer(struct control_request *request, const struct error *failure)
{
	if (failure)
		send_reply(request->connection, true, error_code(failure), failure->message,
			   failure->hint);
	else
		send_reply(request->connection, true, 0, "", "");
	close_request(request);
}

static int send_request(int connection, char verb, int file)
{
	return send_with_fd(connection, &verb, sizeof(verb), file);
}

static int await_answer(int connection, void (*say)(const char *message), struct error *err)
{
	struct reply reply;

	while (TEMP_FAILURE_RETRY(recv(connection, &reply, sizeof(reply), 0)) == sizeof(reply)) {
		reply.content.message[sizeof(reply.content.message) - 1] = '\0';
		reply.content.hint[sizeof(reply.content.hint) - 1] = '\0';
		if (reply.is_last) {
			*err = reply.content;
			return err->code ? error_code(err) : 0;
		}
		say(reply.content.message);
	}
	return error_set(err, -ECONNRESET, "the recorder went away without an answer");
}

int control_call(uid_t owner, const char *name, enum control_verb verb, int file,
		 void (*say)(const char *message), struct error *err)
{
	struct address address = address_of(owner, name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int ret;

	if (fd < 0)
		return error_errno(err, "cannot make the control socket");
	if (connect(fd, (struct sockaddr *)&address.un, address.size) < 0) {
		error_describe(err, -errno, "no recorder named \"%s\" is running for you", name);
		ret = error_hint(err, "\"tracemark start\" starts one; it ends with its program");
	} else if (!peer_is_trusted(fd, owner)) {
		ret = error_set(err, -EPERM, "the name \"%s\" is held by another user", name);
	} else if (send_request(fd, (char)verb, file) < 0) {
		ret = error_errno(err, "cannot talk to the recorder");
	} else {
		ret = await_answer(fd, say, err);
	}
	close(fd);
	return ret;
}
