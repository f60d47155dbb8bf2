/* SPDX-License-Identifier: MIT */
/*
 * The recorder's side of lib/protocol/handshake.h: a socket that hands out descriptors,
 * and reads nothing.
 */
#ifndef RECORD_MARKERS_HANDSHAKE_H
#define RECORD_MARKERS_HANDSHAKE_H

#include "lib/protocol/handshake.h"
#include "lib/protocol/shm_layout.h"
#include "record/feature.h"

/* A zeroed one is closed. */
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

/* Sends the handshake and a copy of fd, unless that is -1, and hangs up. */
void listener_answer(const struct connection *connection, const struct handshake *handshake,
		     int fd);

void listener_close(struct listener *listener, struct session *session);

#endif
