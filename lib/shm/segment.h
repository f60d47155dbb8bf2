/* SPDX-License-Identifier: MIT */
/* The process's shared memory: getting it, and handing out its chunks and its dictionary. */
#ifndef TRACEMARK_LIB_SHM_SEGMENT_H
#define TRACEMARK_LIB_SHM_SEGMENT_H

#include "lib/core/internal.h"

#pragma GCC visibility push(hidden)

/* These two return the gate, or NULL. */
const uint32_t *tracemark_shm_adopt(int fd);
const uint32_t *tracemark_shm_offer(void);

void tracemark_shm_withdraw(void);
void tracemark_shm_forget(bool unmap);
struct shm_segment *tracemark_segment(void);
struct shm_chunk *tracemark_shm_claim(struct shm_segment *segment, bool is_new_thread);
uint32_t tracemark_shm_describe(struct shm_segment *segment, const struct tracemark_site *site);

#pragma GCC visibility pop

#endif
