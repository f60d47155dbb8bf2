/* SPDX-License-Identifier: MIT */
/* Handing out a segment's chunks, and room in its dictionary. */
#ifndef TRACEMARK_LIB_SHM_ALLOCATE_H
#define TRACEMARK_LIB_SHM_ALLOCATE_H

#include "lib/core/internal.h"

#pragma GCC visibility push(hidden)

struct shm_chunk *tracemark_shm_claim(struct shm_segment *segment, bool is_new_thread);
uint32_t tracemark_shm_describe(struct shm_segment *segment, const struct tracemark_site *site,
				bool is_wait);

#pragma GCC visibility pop

#endif
