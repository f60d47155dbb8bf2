/* SPDX-License-Identifier: MIT */
/* Descriptors that we keep in a process that may close or replace any of them. */
#ifndef TRACEMARK_LIB_CORE_GUARDED_FD_H
#define TRACEMARK_LIB_CORE_GUARDED_FD_H

#include <stdbool.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

struct kept_descriptor {
	int fd; /* -1 for none */
	dev_t device;
	ino_t inode;
};

int tracemark_move_high(int fd, bool out_of_reach);
void tracemark_prepare_out_of_reach(void);
bool tracemark_is_remote(int fd);
void tracemark_keep(struct kept_descriptor *kept, int fd);
bool tracemark_is_kept(const struct kept_descriptor *kept, int fd);
void tracemark_let_go(struct kept_descriptor *kept);

#pragma GCC visibility pop

#endif
