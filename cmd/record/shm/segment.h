/* SPDX-License-Identifier: MIT */
/* Segments as files: made for a process that we launched, or found in one that is running. */
#ifndef RECORD_SHM_SEGMENT_H
#define RECORD_SHM_SEGMENT_H

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "lib/protocol/shm_layout.h"

/* Sealed, so that the process cannot shrink it under us. */
struct shm_file {
	struct shm_segment *segment;
	int fd; /* or -1 */
};

typedef VEC(struct shm_file) shm_file_list;

int shm_file_create(struct shm_file *file, struct error *err);

/* Maps one that shm_file_create() made in another process. It owns fd from now on. */
int shm_file_map(struct shm_file *file, int fd, struct error *err);

/*
 * Opens the file again, for a process to have; -1 if it cannot. A lock lasts as long as any
 * mapping that was made through its descriptor, in that process or in a child.
 */
int shm_file_lend(const struct shm_file *file);
bool shm_file_is_lent(const struct shm_file *file);

/* Adds the segment of each copy of the library that is idle in the process; there may be none. */
int shm_files_attach(pid_t pid, shm_file_list *files, struct error *err);

/* Gives back the memory of the free chunks below count, for a process that runs on. */
void shm_file_trim(struct shm_file *file, size_t count);

void shm_file_close(struct shm_file *file);

#endif
