/* SPDX-License-Identifier: MIT */
/* Turning on the markers of a process that has a segment, and telling it what it needs to know. */
#ifndef RECORD_MARKERS_GATE_H
#define RECORD_MARKERS_GATE_H

#include <sys/types.h>

#include "base/types.h"
#include "lib/protocol/shm_layout.h"

struct gate_settings {
	enum shm_clock clock;
	char marker_socket[SHM_SOCKET_BYTES]; /* empty without ftrace */
	bool is_filtered; /* by seccomp: the process is to make no call that it can do without */
};

struct gate {
	u32 recording; /* its value while it is open */
	s64 clock_offset_ns; /* what the process's time namespace adds to CLOCK_MONOTONIC */
};

struct gate gate_open(struct shm_header *header, const struct gate_settings *settings, pid_t pid);

/* Shows that we are alive. False if the process had taken us for dead, and closed the gate. */
bool gate_keep_open(struct shm_header *header, const struct gate *gate);

void gate_close(struct shm_header *header);

#endif
