/* SPDX-License-Identifier: MIT */
/*
 * The session that features see, and the way of its events:
 *
 *   features -> merge -> features' filters -> count -> outputs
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
struct session_state {
	struct session session;
	const struct user *user; /* the program's */
	struct program *program;
	struct cpu_buffers *buffers; /* NULL without ftrace */
	s64 clock_ahead_ns; /* of theirs, which the outputs get; features keep to CLOCK_MONOTONIC */
	VEC(struct record_output *) outputs;
	struct record_result *result;
	void (*say)(const char *message);

	VEC(struct running_feature) features;
	VEC(struct pollfd) watched;
	struct sink shift, merge, count;
	struct sink *filtered;
	struct ordered_source *source; /* or NULL */
	s64 kernel_due_ns; /* the kernel's buffers hold nothing older for this round */
};

/* Prepares the features. Release it after a failure too. */
int session_open(struct session_state *state);
void session_release(struct session_state *state);

/* Sleeps until the next round is due, a watched descriptor is readable or a signal comes. */
void session_wait(struct session_state *state, s64 last_round_ns);

/* Moves everything stamped up to until_ns to the outputs. */
int session_drain(struct session_state *state, s64 until_ns);

/* The last round, once tracing is off. */
int session_finish(struct session_state *state);

#endif
