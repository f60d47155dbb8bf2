/* SPDX-License-Identifier: MIT */
/* The directory that a recorder shares with its program. */
#ifndef RECORD_PROCESS_RUNTIME_DIR_H
#define RECORD_PROCESS_RUNTIME_DIR_H

#include "base/privileges.h"

/* path belongs to the user, and its parent to us, so that they cannot put a link in its place. */
struct scratch_dir {
	char *path; /* NULL when there is none */
	char *parent;
	int lock_fd;
};

/* Also removes those of our recorders that were killed. */
int scratch_dir_create(struct scratch_dir *dir, const struct user *user, struct error *err);
void scratch_dir_remove(struct scratch_dir *dir);

#endif
