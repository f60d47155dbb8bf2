/* SPDX-License-Identifier: MIT */
/*
 * How "snapshot" and "stop" reach a recorder in the background: an abstract
 * Unix socket, named for the user, so that no file can be planted or left.
 * Each end deals only with that user or root. No path crosses the channel.
 */
#ifndef RECORD_FLIGHT_CONTROL_H
#define RECORD_FLIGHT_CONTROL_H

#include <sys/types.h>

#include "base/error.h"

#define CONTROL_NAME_MAX 64

enum control_verb {
	CONTROL_SNAPSHOT = 'S',
	CONTROL_STOP = 'Q',
};

struct control_request {
	int connection;
	enum control_verb verb;
	int file; /* where the client wants the snapshot, or -1 */
};

/* Returns a descriptor, or -errno. */
int control_listen(uid_t owner, const char *name, struct error *err);

/* Takes a well-formed request from a rightful client, if one is waiting. */
bool control_accept(int listener, uid_t owner, struct control_request *request);

/* A line for the client to print. */
void control_say(const struct control_request *request, const char *message);

/* The last word, with NULL for success. Closes the request's descriptors. */
void control_answer(struct control_request *request, const struct error *failure);

/* The client's side: sends a request, and passes on what is said until the answer. */
int control_call(uid_t owner, const char *name, enum control_verb verb, int file,
		 void (*say)(const char *message), struct error *err);

#endif
