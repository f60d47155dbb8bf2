/* SPDX-License-Identifier: MIT */
/*
 * How a process reaches the recorder that launched it. The environment names a
 * socket; whoever connects is sent one message, with one descriptor. Nothing is
 * inherited, so exec, a change of user and wrappers that close descriptors do
 * not get in the way.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_HANDSHAKE_H
#define TRACEMARK_LIB_PROTOCOL_HANDSHAKE_H

#include <stdint.h>

#define HANDSHAKE_VARIABLE "TRACEMARK_RECORDER"

enum handshake_kind {
	HANDSHAKE_TRACE_MARKER = 1,
	HANDSHAKE_SHM = 2, /* see shm_layout.h */
};

struct handshake {
	uint32_t kind; /* of the descriptor */
	uint32_t unused;
	uint64_t min_duration_ns; /* for the process to apply; 0 if it need not */
};

#endif
