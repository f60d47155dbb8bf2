/* SPDX-License-Identifier: MIT */
/* What one process has mapped where: from a run-time address to an address in a DSO. */
#ifndef SYMBOLS_MAPPINGS_H
#define SYMBOLS_MAPPINGS_H

#include "symbols/symbolizer.h"

struct dso_mapping {
	u64 start, end;
	u64 offset; /* in the file, of start */
	struct dso *dso; /* NULL for anonymous memory */
};

/* A zeroed one is empty. */
struct mappings {
	VEC(struct dso_mapping) by_start; /* none is empty, and none overlaps another */
};

/* It replaces whatever it overlaps, as with mmap(). */
void mappings_add(struct mappings *mappings, struct dso_mapping mapping);

/* By its path, as /proc and perf events give it. */
bool mapping_is_anonymous(struct text path);

/* The DSO that a process has mapped under this name; NULL for anonymous memory. */
struct dso *mappings_dso_of_process(struct symbolizer *symbolizer, s32 pid, const char *path);

/* Adds the executable mappings in /proc/PID/maps. Returns 0 or -errno. */
int mappings_add_process(struct mappings *mappings, struct symbolizer *symbolizer, s32 pid);

/* NULL if nothing is mapped there. */
const struct dso_mapping *mappings_find(const struct mappings *mappings, u64 address);

/* An address that is in no DSO is given back as it is. */
struct dso_address mappings_translate(const struct mappings *mappings, u64 address);

struct mappings mappings_copy(const struct mappings *mappings);
void mappings_release(struct mappings *mappings);

#endif
