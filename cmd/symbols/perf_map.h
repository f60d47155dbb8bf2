/* SPDX-License-Identifier: MIT */
/* /tmp/perf-PID.map, in which a JIT compiler names the code that it has made. */
#ifndef SYMBOLS_PERF_MAP_H
#define SYMBOLS_PERF_MAP_H

#include "symbols/mappings.h"

/* A zeroed one with pid set is ready. */
struct perf_map {
	s32 pid;
	u64 offset; /* how far it has been read */
	s64 checked_ns;
	struct mappings functions; /* the offset of each, less its start, is an id from names */
	struct strtab names;
};

/* No text if the file does not name the address. seen_ns is when the code was running there. */
struct text perf_map_name(struct perf_map *map, u64 address, s64 seen_ns);

void perf_map_release(struct perf_map *map);

#endif
