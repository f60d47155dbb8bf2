/* SPDX-License-Identifier: MIT */
/* The kernel's side of a recording, from finding tracefs to leaving it as it was. */
#ifndef RECORD_FTRACE_FTRACE_H
#define RECORD_FTRACE_FTRACE_H

#include "base/privileges.h"
#include "record/ftrace/cpu_buffers.h"
#include "record/ftrace/tracepoints.h"

struct ftrace_options {
	const struct event_choice *events;
	size_t event_count;
	s64 buffer_kb; /* per CPU; 0 for the default */
	bool top_level;
};

struct ftrace {
	bool mounted_privately;
	struct instance instance;
	struct cpu_buffers *buffers;
	s64 buffer_kb;
	int marker_fd;
	bool copies_markers; /* the kernel brings top-level markers to the instance */
	int stale_removed;
};

/* Sets everything up, with tracing still off. On failure, ftrace is as it was. */
int ftrace_open(const struct ftrace_options *options, struct trace *trace, struct ftrace **out,
		struct error *err);
int ftrace_close(struct ftrace *ftrace, struct error *err);

int ftrace_start(struct ftrace *ftrace, struct error *err);
int ftrace_stop(struct ftrace *ftrace, struct error *err);

/*
 * For the program's process, before it becomes the user: sees to it that what
 * it writes to the top-level trace_marker is recorded. Returns 0 or -errno.
 */
int ftrace_catch_markers(const struct ftrace *ftrace, const struct user *user);

#endif
