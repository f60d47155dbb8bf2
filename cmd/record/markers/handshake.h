/* SPDX-License-Identifier: MIT */
/*
 * The recorder's sockets for lib/protocol/handshake.h: those that hand out descriptors
 * and read nothing, and the one that is told of losses.
 */
#ifndef RECORD_MARKERS_HANDSHAKE_H
#define RECORD_MARKERS_HANDSHAKE_H

#include "lib/protocol/handshake.h"
#include "lib/protocol/shm_layout.h"
#include "record/feature.h"

/* One without a path was never opened. */
struct listener {
	char path[SHM_SOCKET_BYTES];
	int fd;
};

struct connection {
	int fd;
	pid_t pid; /* in our PID namespace; 0 if it has none there */
};

int listener_open(struct listener *listener, struct session *session, const char *name);

/* The next process that is waiting, if any. Those of other users are turned away. */
bool listener_accept(const struct listener *listener, const struct session *session,
		     struct connection *connection);

void listener_close(struct listener *listener);

struct loss_listener {
	char variable[sizeof(struct loss_socket) + 1]; /* the value of LOSS_SOCKET_VARIABLE */
	int fd;
};

/* The caller closes fd unless that is -1, after a failure too. */
int loss_listener_open(struct loss_listener *listener, struct error *err);

/* Takes one datagram. True if it has the key; *pid is then the sender. */
bool loss_listener_receive(const struct loss_listener *listener, pid_t *pid);

#endif
