/* SPDX-License-Identifier: MIT */
/* Runs the program under callgrind, whose counts the library fetches at each edge of a block. */
#ifndef RECORD_COSTS_CALLGRIND_H
#define RECORD_COSTS_CALLGRIND_H

#include "format/simulated_caches.h"
#include "record/feature.h"

#define CPU_CACHES "/sys/devices/system/cpu/cpu0/cache"

/* In the session's folder, followed by a process id. */
#define DUMP_PREFIX "callgrind."
#define LOG_PREFIX "valgrind."

/*
 * The caches under a sysfs folder, as near as valgrind can take them; typical ones if it
 * is bare.
 */
void cache_model_read(struct cache_model *model, const char *directory);

/* The path of valgrind, to be freed; or NULL, and the error's hint says how to get it. */
char *simulator_find(struct error *err);

int simulator_prepare(struct session *session);

/* Opens a file that valgrind wrote to the session's folder. Returns a descriptor, or -1. */
int simulator_open_file(const struct session *session, int directory, const char *name, u64 *size);

/* Passes on what valgrind had to say, such as that it met an instruction that it does not know. */
void simulator_relay_messages(struct session *session);

#endif
