/* SPDX-License-Identifier: MIT */
/* Runs the program under callgrind, whose counts the library fetches at each edge of a block. */
#ifndef RECORD_COSTS_CALLGRIND_H
#define RECORD_COSTS_CALLGRIND_H

#include "record/feature.h"

#define META_SIMULATED_CACHES "simulated_caches" /* as valgrind's options */

struct cache_geometry {
	u64 bytes, ways, line_bytes;
};

struct cache_model {
	struct cache_geometry instructions, data, last_level;
};

/*
 * The caches under a sysfs folder, as near as valgrind can take them; typical ones if it
 * is bare.
 */
void cache_model_read(struct cache_model *model, const char *directory);

/* The path of valgrind, to be freed; or NULL, and the error's hint says how to get it. */
char *simulator_find(struct error *err);

int simulator_prepare(struct session *session);

/* Passes on what valgrind had to say, such as that it met an instruction that it does not know. */
void simulator_relay_messages(struct session *session);

#endif
