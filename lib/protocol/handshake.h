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

#include "lib/protocol/losses.h"

#define HANDSHAKE_VARIABLE "TRACEMARK_RECORDER"

enum handshake_kind {
	HANDSHAKE_TRACE_MARKER = 1,
	HANDSHAKE_SHM = 2, /* see shm_layout.h */
};

struct handshake {
	uint32_t kind; /* of the descriptor */
	uint32_t status_follows; /* a second message has a file with a struct recording_status */
	uint64_t min_duration_ns; /* for the process to apply; 0 if it need not */
};

/* Comes with trace_marker. All processes of a recording map the same one. */
struct recording_status {
	struct loss_counts losses;

	/* In CLOCK_REALTIME, which no namespace shifts. The recorder keeps it ahead while it runs. */
	uint64_t expires_ns;
};

/*
 * A process that cannot join says so in a datagram to an abstract socket, which chroot() and a
 * change of user leave within reach. The variable holds the socket's name, which every user can
 * see, and then a key, which is the datagram.
 */
#define LOSS_SOCKET_VARIABLE "TRACEMARK_LOSS_SOCKET"
#define LOSS_SOCKET_NAME_BYTES 26

struct loss_socket {
	char name[LOSS_SOCKET_NAME_BYTES];
	char key[16];
};

/* Of its struct sockaddr_un: the family, a NUL, and the name. */
#define LOSS_SOCKET_ADDRESS_BYTES (2 + 1 + LOSS_SOCKET_NAME_BYTES)

#endif
