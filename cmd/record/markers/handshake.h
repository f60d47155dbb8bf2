/* SPDX-License-Identifier: MIT */
/* The recorder's side of lib/protocol/handshake.h: a socket that hands out descriptors, and reads nothing. */
#ifndef RECORD_MARKERS_HANDSHAKE_H
#define RECORD_MARKERS_HANDSHAKE_H

#include "lib/protocol/handshake.h"
#include "lib/protocol/shm_layout.h"
#include "record/feature.h"

/* A zeroed one is closed. */
struct door {
	char path[POOL_SOCKET_BYTES];
	int fd;
};

struct caller {
	int fd;
	pid_t pid; /* in our PID namespace; 0 if it has none there */
};

int door_open(struct door *door, struct session *session, const char *name);

/* The next process that is waiting, if any. Those of other users are turned away. */
bool door_accept(const struct door *door, const struct session *session, struct caller *caller);

/* Sends the welcome and a copy of fd, unless that is -1, and hangs up. */
void door_answer(const struct caller *caller, const struct welcome *welcome, int fd);

void door_close(struct door *door, struct session *session);

#endif
