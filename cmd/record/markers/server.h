/* SPDX-License-Identifier: MIT */
/*
 * The handshake server: a child process that answers the processes that join. The recorder may
 * be stopped, or stuck in a write to a pipe, and that must neither hold them up nor lose them.
 */
#ifndef RECORD_MARKERS_SERVER_H
#define RECORD_MARKERS_SERVER_H

#include "record/markers/gate.h"
#include "record/markers/handshake.h"

/* The owner zeroes it, and sets the first group of members. */
struct server {
	struct listener marker_listener, shm_listener; /* either may be unopened */
	struct gate_settings settings;
	u64 shm_min_duration_ns;

	struct loss_listener loss_listener;
	struct recording_status *status;
	pid_t pid; /* 0 unless it was started */
	int fd; /* readable when there is news */
	bool has_raised_limit, is_stopping, has_ended, was_killed;
};

/* What the server tells the recorder. */
struct server_news {
	enum { SERVER_JOINED, SERVER_COULD_NOT_JOIN } kind;
	pid_t pid; /* in our PID namespace; 0 if it has none there */
	int error; /* why we could not let it join; 0 if the fault was not ours */
	struct gate gate;
	int fd; /* of its segment, which the receiver owns; or -1 */
};

/* Takes over the listeners. Close it after a failure too. */
int server_start(struct server *server, struct session *session);

/* False if there is none. It waits only after server_stop(), until the server has told all. */
bool server_take_news(struct server *server, struct server_news *news);

void server_stop(struct server *server);
void server_close(struct server *server);

#endif
