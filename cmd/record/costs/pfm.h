/* SPDX-License-Identifier: MIT */
/* libpfm4, whose header cannot be included together with the kernel's perf_event.h. */
#ifndef RECORD_COSTS_PFM_H
#define RECORD_COSTS_PFM_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Encodes an event such as "skl::L2_RQSTS:ALL_RFO" from the table that it names, whatever this
 * CPU is. It changes the environment and keeps memory, so it is for a child process.
 */
bool pfm_encode(const char *name, uint64_t *config, uint64_t *config1);

#endif
