/* SPDX-License-Identifier: MIT */
/* Counts of the markers that a process had nowhere to write, in memory that the recorder reads. */
#ifndef TRACEMARK_LIB_PROTOCOL_LOSSES_H
#define TRACEMARK_LIB_PROTOCOL_LOSSES_H

#include <stdint.h>

enum loss_cause {
	LOSS_UNREACHABLE, /* the process cannot get trace_marker or a segment from the recorder */
	LOSS_ADDRESS_SPACE, /* it cannot map its segment */
	LOSS_SITES, /* it has too many */
	LOSS_CAUSES,
};

/* A cache line, which leaves room for more causes. */
struct loss_counts {
	__attribute__((aligned(64))) uint64_t by_cause[LOSS_CAUSES];
};

#endif
