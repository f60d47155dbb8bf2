/* SPDX-License-Identifier: MIT */
/* Saves a snapshot in a child process, so that recording goes on meanwhile. */
#ifndef RECORD_FLIGHT_SNAPSHOT_WRITER_H
#define RECORD_FLIGHT_SNAPSHOT_WRITER_H

#include "base/privileges.h"
#include "record/flight/flight.h"

struct save_job {
	struct flight *flight;
	struct error *flight_err; /* the one that it was opened with */
	const struct user *owner; /* whom the child becomes */
	s64 end_ns;
	const char *path; /* or NULL to write to fd */
	int fd;
	bool for_gpuvis; /* with a path */
};

struct snapshot_writer {
	pid_t pid; /* 0 when idle */
	struct save_outcome *outcome; /* shared with the child */
};

int snapshot_writer_start(struct snapshot_writer *writer, const struct save_job *job,
			  struct error *err);

/* Returns 1 if the snapshot is saved, 0 if it is not yet, or -errno. Unless 0, it is idle again. */
int snapshot_writer_collect(struct snapshot_writer *writer, bool wait, struct flight_extent *extent,
			    struct error *err);

#endif
