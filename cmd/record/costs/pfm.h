/* SPDX-License-Identifier: MIT */
/* libpfm4, whose header cannot be included together with the kernel's perf_event.h. */
#ifndef RECORD_COSTS_PFM_H
#define RECORD_COSTS_PFM_H

#include <stdbool.h>
#include <stdint.h>

#define PFM_LIBRARY "libpfm.so.4"

/* Call this first. It changes the environment and keeps memory, so it is for a child process. */
bool pfm_load(void);

/* Encodes an event such as "skl::L2_RQSTS:ALL_RFO" from the table that it names, on any CPU. */
bool pfm_encode(const char *name, uint64_t *config, uint64_t *config1);

#endif
