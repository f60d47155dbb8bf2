/* SPDX-License-Identifier: MIT */
/* Telling the recorder which thread writes a chunk, with as few system calls as can be. */
#ifndef TRACEMARK_LIB_SHM_LABEL_H
#define TRACEMARK_LIB_SHM_LABEL_H

#include "lib/shm/thread_buffer.h"

#pragma GCC visibility push(hidden)

/* For a process that has just joined: makes now the calls that a sandbox may forbid later. */
void tracemark_labels_prepare(const struct shm_header *header);

void tracemark_label_chunk(struct shm_header *header, const struct thread_buffer *buffer,
			   struct shm_chunk_header *chunk);

#pragma GCC visibility pop

#endif
