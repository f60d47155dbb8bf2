/* SPDX-License-Identifier: MIT */
/* The process's side of lib/protocol/handshake.h. */
#ifndef TRACEMARK_LIB_CORE_HANDSHAKE_H
#define TRACEMARK_LIB_CORE_HANDSHAKE_H

#include "lib/core/internal.h"

#pragma GCC visibility push(hidden)

/* Returns the descriptor that the recorder hands out, or -errno. */
int tracemark_recorder_join(const char *socket_path, struct handshake *handshake);

/* The same, and *status is the recording's, newly mapped, or else NULL. */
int tracemark_recorder_join_with_status(const char *socket_path, struct handshake *handshake,
					struct recording_status **status);

/* Tells the recorder that markers will be lost without being counted. */
void tracemark_recorder_report_loss(void);

#pragma GCC visibility pop

#endif
