/* SPDX-License-Identifier: MIT */
/* The follower's thread that holds each new process, with ptrace, until it has its probes. */
#ifndef RECORD_PROBE_TRACER_H
#define RECORD_PROBE_TRACER_H

#include "record/probe/events.h"

/* In memory that the recorder shares. The errors are 0 or -errno. */
struct tracer_status {
	s64 start_ns; /* earlier hits come before the program's exec, or before all probes are set */
	s64 held_ns; /* how long new processes have waited, in all */
	int first_error; /* from probing the first process */
	int child_error; /* the last from probing any other */
	int ptrace_error;
	bool has_paused; /* the whole program; see removal.h */
};

struct tracer {
	struct uprobe_events events;
	pid_t pid;
	bool is_running; /* else it has one thread, and has yet to call exec */
	bool wants_children;
	pid_t recorder_pid;
	struct tracer_status *status;
	bool is_stopping; /* another thread sets it */
	struct map exiting; /* by tid, the threads that have had their last stop */
};

/* Probes the processes that there are. */
void tracer_attach(struct tracer *tracer);

/*
 * In the same thread, whose end lets all processes go. It takes SIGALRM, which other threads must
 * block, and returns at the first after is_stopping is set.
 */
void tracer_run(struct tracer *tracer);

#endif
