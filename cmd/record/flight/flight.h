/* SPDX-License-Identifier: MIT */
/*
 * The last so many seconds of a recording. Older events are decoded as they
 * leave, for the sake of what a saved file still needs: names and open blocks.
 */
#ifndef RECORD_FLIGHT_FLIGHT_H
#define RECORD_FLIGHT_FLIGHT_H

#include <stdio.h>

#include "base/error.h"
#include "record/flight/sweeper.h"

struct flight;

/* What a saved file holds. */
struct flight_extent {
	u64 events, bytes;
	s64 duration_ns;
	bool short_of_memory; /* the limit on memory, not on time, set its start */
};

struct flight *flight_open(struct trace *trace, s64 window_ns, size_t memory_bytes,
			   struct error *err);
void flight_close(struct flight *flight);
struct sink *flight_sink(struct flight *flight);

/* For any other stage that keeps transient ids; see trace_intern_transient(). */
void flight_add_root(struct flight *flight, struct sweep_root root);

/*
 * Promises that no window will end before now_ns, so that what is older than this window may
 * go. The newest event is no guide: the kernel goes on recording until it has been stopped.
 */
void flight_advance(struct flight *flight, s64 now_ns);

/* Writes the window that ends at end_ns as .tmk. This uses the flight up, so fork first. */
int flight_save(struct flight *flight, s64 end_ns, FILE *out, struct flight_extent *extent);

#endif
