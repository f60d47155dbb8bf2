/* SPDX-License-Identifier: MIT */
/*
 * The session that features see, and the way of its events:
 *
 *   features -> merge -> features' filters -> count -> stores
 *                 ^
 *          kernel's buffers
 *
 * A feature's typed events, which can be millions a second, skip the filters.
 */
#ifndef RECORD_SESSION_H
#define RECORD_SESSION_H

#include <poll.h>

#include "record/output/output.h"
#include "record/process/launch.h"

struct running_feature {
	const struct record_feature *feature;
	void *state;
};

/* The owner zeroes it and sets the first group of members. */
struct stream {
	struct session session;
	const struct user *user; /* the program's */
	struct program *program;
	struct buffers *buffers; /* NULL without ftrace */
	VEC(struct store *) stores;
	struct record_result *result;
	void (*say)(const char *message);

	VEC(struct running_feature) features;
	VEC(struct pollfd) watched;
	struct sink merge, count;
	struct sink *filtered;
	s64 kernel_due_ns; /* the kernel's buffers hold nothing older for this round */
};

/* Prepares the features. Release the stream after a failure too. */
int stream_open(struct stream *stream);
void stream_release(struct stream *stream);

/* Sleeps until the next round is due, a watched descriptor is readable or a signal comes. */
void stream_wait(struct stream *stream, s64 last_round_ns);

/* Moves everything stamped up to until_ns to the stores. */
int stream_drain(struct stream *stream, s64 until_ns);

/* The last round, once tracing is off. */
int stream_finish(struct stream *stream);

#endif
