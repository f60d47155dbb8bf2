/* SPDX-License-Identifier: MIT */
/* Files that we write: results, which appear whole or not at all, and scratch space. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct output {
	FILE *file;
	const char *name; /* for messages */
	char *path; /* where the temporary file will go; NULL if written in place */
	char *temporary;
	char *buffer;
};

/*
 * NULL or "-" is standard output, and a device or pipe is written in place.
 * Anything else goes to a temporary file beside path, so that a failure leaves
 * an earlier file intact and a planted symbolic link is replaced, not followed.
 */
int output_open(struct output *out, const char *path, mode_t mode, struct error *err);

/* Moves the file to its name now, while it stays open: for a recording, which must survive us. */
int output_publish(struct output *out, struct error *err);

/* Flushes, publishes and closes; reports any write that failed along the way. */
int output_commit(struct output *out, struct error *err);

/* Closes, and removes what was not published. Harmless after output_commit(). */
void output_discard(struct output *out);

/* An unnamed file in $TMPDIR, or else in /var/tmp. Returns its descriptor or -errno. */
int scratch_open(struct error *err);

/* Returns 0 or -errno. */
int write_all(int fd, const void *data, size_t size);

#endif
