/* SPDX-License-Identifier: MIT */
/* A recording from beginning to end, as the command line sees it. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "record/feature.h"
#include "record/flight/trigger.h"
#include "record/ftrace/ftrace.h"
#include "report/table/render.h"

/* As env and timeout give them. */
enum record_failure {
	RECORD_FAILED = 125,
	RECORD_CANNOT_EXECUTE = 126,
	RECORD_NOT_FOUND = 127,
};

struct flight_options {
	s64 window_ns; /* 0 for an ordinary recording */
	size_t memory_bytes;
	const struct trigger *triggers;
	size_t trigger_count;
	s64 max_snapshots; /* that triggers and the program may cause */
	const char *name; /* for "snapshot" and "stop" to find it by, or NULL */
};

struct record_options {
	const char *output; /* "-" for standard output */
	bool for_gpuvis; /* the output is a trace.dat, in the form that gpuvis reads */
	char *const *command; /* NULL for none */
	pid_t pid; /* to attach to, or 0 */
	const char *user; /* who runs the command; NULL for whoever ran us */
	s64 duration_ns; /* 0 for no limit */
	bool strict; /* lost events are a failure, though the file is written */
	struct ftrace_options ftrace;
	struct feature_options features;
	struct flight_options flight;
	const struct table_options *live; /* where to draw the blocks table, or NULL */

	void (*say)(const char *message);
	void (*started)(void); /* optional: recording has begun */
};

struct record_result {
	int status; /* the program's, or an enum record_failure */
	u64 events;
	s64 duration_ns;
	loss_list losses;
	struct sample_loss lost_samples;
	const char *path; /* of an ordinary recording, and its size */
	u64 bytes;
	char *last_snapshot; /* the path of a flight recorder's, or NULL */
};

/*
 * Ends as the user who ran the command: under sudo, root's rights are gone.
 * Release the result after a failure too.
 */
int record_run(const struct record_options *options, struct record_result *result,
	       struct error *err);
void record_result_release(struct record_result *result);

#endif
