/* SPDX-License-Identifier: MIT */
/* The process's side of lib/protocol/handshake.h. */
#ifndef TRACEMARK_LIB_CORE_HANDSHAKE_H
#define TRACEMARK_LIB_CORE_HANDSHAKE_H

#include <stdbool.h>

#include "lib/protocol/handshake.h"

#pragma GCC visibility push(hidden)

/* Returns the descriptor that the recorder hands out, or -errno. */
int tracemark_recorder_join(const char *socket_path, struct handshake *handshake);
bool tracemark_recorder_is_gone(const char *socket_path);

#pragma GCC visibility pop

#endif
