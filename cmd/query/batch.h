/* SPDX-License-Identifier: MIT */
/* Reads many captures in parallel, each in a process of its own, which costs only it if it dies. */
#ifndef QUERY_BATCH_H
#define QUERY_BATCH_H

#include "query/rows.h"

/* Where the rows go. */
struct batch_target {
	/* In the worker, with the source open. Whatever collect() needs goes to spool. */
	int (*work)(struct batch_target *target, struct row_source *source, FILE *spool);

	/* Optional. In the caller, in the order of the inputs. A failure ends the batch. */
	int (*collect)(struct batch_target *target, u64 digest, FILE *spool, struct error *err);
};

#define BATCH_ALREADY_THERE 1 /* from work(): the capture was not needed */

struct batch_result {
	int status; /* 0, BATCH_ALREADY_THERE or -errno */
	struct error err;
	u64 digest;
	size_t warning_count;
	char first_warning[512];
};

struct batch {
	struct rows_options options;
	const char *const *paths;
	size_t count;
	size_t jobs; /* how many at a time; 0 for the default */
	void (*report)(const char *path, const struct batch_result *result); /* for each input */
	size_t skipped; /* set by batch_run() */
};

/* An input that cannot be read is skipped, which fails the batch only if all are. */
int batch_run(struct batch *batch, struct batch_target *target, struct error *err);

#endif
