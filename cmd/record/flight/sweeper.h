/* SPDX-License-Identifier: MIT */
/*
 * Bounds what a flight recorder holds beside its events: names, sites, stacks, threads and open
 * spans. What neither the ring nor a later stage refers to any more is freed, by mark and sweep.
 */
#ifndef RECORD_FLIGHT_SWEEPER_H
#define RECORD_FLIGHT_SWEEPER_H

#include "order/open_spans.h"
#include "record/flight/ring.h"

/* A decode stage, and the spans that it has begun. */
struct sweep_root {
	struct sink *decode;
	struct open_spans *open;
};

/* By id, the number of the last block of the ring that has it. */
typedef VEC(u32) last_use_list;

/* Set the first three in a zeroed one. */
struct sweeper {
	struct trace *trace;
	const struct flight_ring *ring;
	size_t memory_bytes; /* of the whole recorder */
	VEC(struct sweep_root) roots;
	last_use_list strings, sites, stacks;
	size_t kept_bytes; /* by the last sweep */
};

/* For each event, before the ring gets it. */
static inline void sweeper_note(struct sweeper *sweeper, const struct event *event)
{
	u32 block = sweeper->ring->blocks_closed + 1;

	*vec_at(&sweeper->strings, event->name) = block;
	*vec_at(&sweeper->strings, event_second_name(event)) = block;
	*vec_at(&sweeper->sites, event->site) = block;
	*vec_at(&sweeper->stacks, event->stack) = block;
}

bool sweeper_is_due(const struct sweeper *sweeper);

/* The ring has nothing from before forgotten_ns. */
void sweeper_run(struct sweeper *sweeper, s64 forgotten_ns);
void sweeper_release(struct sweeper *sweeper);

#endif
