/* SPDX-License-Identifier: MIT */
/* A recording from beginning to end, as the command line sees it. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "record/feature.h"
#include "record/ftrace.h"

/* As env and timeout give them. */
enum record_failure {
	RECORD_FAILED = 125,
	RECORD_CANNOT_EXECUTE = 126,
	RECORD_NOT_FOUND = 127,
};

struct record_options {
	const char *output; /* "-" for standard output */
	char *const *command; /* NULL for none */
	pid_t pid; /* to attach to, or 0 */
	const char *user; /* who runs the command; NULL for whoever ran us */
	s64 duration_ns; /* 0 for no limit */
	struct ftrace_options ftrace;
	struct feature_options features;

	void (*say)(const char *message);
};

/* What went into a file. */
struct record_totals {
	u64 events;
	u64 bytes;
	s64 duration_ns;
	VEC(struct loss) losses;
};

struct record_result {
	int status; /* the program's, or an enum record_failure */
	struct record_totals totals;
};

/*
 * Ends as the user who ran the command: under sudo, root's rights are gone.
 * Release result->totals.losses, after a failure too.
 */
int record_run(const struct record_options *options, struct record_result *result,
	       struct error *err);

#endif
