/* SPDX-License-Identifier: MIT */
/* Finding the top-level trace_marker, for trace-cmd, Perfetto and the like. */
#ifndef TRACEMARK_LIB_TRACE_MARKER_TOP_LEVEL_H
#define TRACEMARK_LIB_TRACE_MARKER_TOP_LEVEL_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Returns a descriptor, or -errno. */
int tracemark_top_level_open(bool only_if_recording);

#pragma GCC visibility pop

#endif
