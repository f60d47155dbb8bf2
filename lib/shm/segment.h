/* SPDX-License-Identifier: MIT */
/* Getting the process's shared memory, and giving it up. */
#ifndef TRACEMARK_LIB_SHM_SEGMENT_H
#define TRACEMARK_LIB_SHM_SEGMENT_H

#include "lib/core/internal.h"

#pragma GCC visibility push(hidden)

/* All zero without shared memory. */
struct shm_mapping {
	struct shm_header *header;
	struct shm_segment *segment; /* NULL while idle, and if there is no room for it */
	size_t chunks; /* how many of them are mapped */
	bool is_inherited; /* we are a forked child, and the segment is an ancestor's */
};

extern struct shm_mapping tracemark_shm;

/* These three return the gate, or NULL. */
const uint32_t *tracemark_shm_adopt(int fd);
const uint32_t *tracemark_shm_offer(void);
const uint32_t *tracemark_shm_inherit(void);

void tracemark_shm_forget(bool unmap);

struct shm_segment *tracemark_shm_grow(void);

/* NULL if the marker is lost, which has then been counted. */
static inline struct shm_segment *segment_for_marker(void)
{
	return load_acquire(&tracemark_shm.segment) ?: tracemark_shm_grow();
}

#pragma GCC visibility pop

#endif
