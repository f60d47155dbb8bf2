/* SPDX-License-Identifier: MIT */
/* Pools as files: made for a process that we launched, or found in one that is running. */
#ifndef RECORD_SHM_SEGMENT_H
#define RECORD_SHM_SEGMENT_H

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "lib/protocol/shm_layout.h"

/* Sealed, so that the process cannot shrink it under us. */
struct pool_file {
	struct pool *pool;
	int fd; /* or -1 */
};

typedef VEC(struct pool_file) pool_file_list;

int pool_file_create(struct pool_file *file, struct error *err);

/* Adds the pool of each copy of the library that is idle in the process; there may be none. */
int pool_files_attach(pid_t pid, pool_file_list *files, struct error *err);

/* Gives back the memory of the free chunks below count, for a process that runs on. */
void pool_file_trim(struct pool_file *file, size_t count);

void pool_file_close(struct pool_file *file);

#endif
