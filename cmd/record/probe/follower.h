/* SPDX-License-Identifier: MIT */
/*
 * The follower is a child process, with the recorder's rights, that keeps the uprobes in the
 * program's processes. It goes on if the recorder is stopped, and ends with it however that ends.
 */
#ifndef RECORD_PROBE_FOLLOWER_H
#define RECORD_PROBE_FOLLOWER_H

#include "record/probe/tracer.h"

/* A zeroed one has not been started. */
struct probe_follower {
	pid_t pid;
	int socket_fd;
	struct tracer_status *status;
};

/* Takes all of a tracer but its status. Returns 0 once the probes are set, or -errno. */
int follower_start(struct probe_follower *follower, struct tracer *tracer);

bool follower_has_failed(const struct probe_follower *follower);

/* Returns when no process has a probe any more. */
void follower_stop(struct probe_follower *follower);

#endif
