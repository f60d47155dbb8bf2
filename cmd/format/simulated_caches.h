/* SPDX-License-Identifier: MIT */
/* META_SIMULATED_CACHES, and the lines of a profile that say the same. */
#ifndef FORMAT_SIMULATED_CACHES_H
#define FORMAT_SIMULATED_CACHES_H

#include <stdio.h>

#include "trace/trace.h"

struct cache_geometry {
	u64 bytes, ways, line_bytes;
};

struct cache_model {
	struct cache_geometry instructions, data, last_level;
};

/*
 * Takes a line "desc: TOPIC: VALUE" into the model, if it describes a cache. Once all three are
 * known they become the trace's, unless it has some already.
 */
void simulated_caches_read(struct trace *trace, struct cache_model *model, struct text topic,
			   struct text value);

/* Writes such lines, if the trace has simulated caches. */
void simulated_caches_describe(const struct trace *trace, FILE *out);

#endif
