/* SPDX-License-Identifier: MIT */
/* Where tracefs is, for the recorder and for the program. */
#ifndef RECORD_FTRACE_MOUNT_H
#define RECORD_FTRACE_MOUNT_H

#include "base/error.h"

#define TRACEFS_USUAL_PATH "/sys/kernel/tracing"
#define HINT_NO_ACCESS "rerun with sudo, or see \"tracemark doctor\" for access without root"

/*
 * Finds tracefs, or else mounts it in a mount namespace of our own, which
 * children inherit. Without the right to, it falls back on debugfs. Call it
 * before any thread starts.
 *
 * It tells libtracefs the place. Nothing may ask libtracefs for a file until this has succeeded,
 * or the library looks for itself, and mounts tracefs for everybody if it finds none.
 */
int mount_reach_tracefs(bool *mounted, struct error *err);

/*
 * For the program's process, while it is still root: makes the top-level
 * trace_marker lead to the instance, in a new mount namespace. For a user who
 * cannot enter tracefs, the instance takes the place of all of it.
 */
int mount_divert_markers(const char *instance_path, bool replace_all);

#endif
