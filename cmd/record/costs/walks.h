/* SPDX-License-Identifier: MIT */
/* Code whose instructions, cache misses, mispredictions and page faults are known. */
#ifndef RECORD_COSTS_WALKS_H
#define RECORD_COSTS_WALKS_H

#include <stddef.h>

#include "base/types.h"
#include "lib/protocol/ext_costs.h"

struct known_walk {
	size_t memory_per_cache_byte; /* how much it needs, for each byte of the last level */
	size_t least_bytes;
	bool needs_filling; /* its memory is to be written first, from start to end */
	void (*run)(volatile char *memory, size_t bytes); /* bytes is a power of two */
	u64 expected[TRACEMARK_COST_COUNT]; /* 0 for what it does not check */
};

#define WALK_COUNT 4

extern const struct known_walk walks[WALK_COUNT];

#endif
