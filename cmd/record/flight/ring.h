/* SPDX-License-Identifier: MIT */
/* A queue of events in memory, compressed a block at a time. A zeroed one is empty. */
#ifndef RECORD_FLIGHT_RING_H
#define RECORD_FLIGHT_RING_H

#include "base/buf.h"
#include "trace/event.h"

#define EVENT_WORDS (sizeof(struct event) / sizeof(u64))

union event_words {
	struct event event;
	u64 words[EVENT_WORDS];
};

struct flight_ring {
	struct flight_ring_block *oldest, *newest;
	size_t bytes; /* in those blocks */
	u32 blocks_closed, blocks_taken; /* so far; a block is taken once all of it is sent */
	struct buf open; /* events that are not in a block yet */
	s64 last_ns; /* of all events so far */
	union event_words last_added[EVENT_KIND_COUNT], last_taken[EVENT_KIND_COUNT];
	struct buf scratch, packed; /* room for a block, and for an event */
	struct ZSTD_CCtx_s *compressor;
};

void flight_ring_add(struct flight_ring *ring, const struct event *event);

/* When the oldest block ends; S64_MAX if there is none. */
s64 flight_ring_oldest_end_ns(const struct flight_ring *ring);

/* These remove events and send them to sink. */
int flight_ring_take_oldest(struct flight_ring *ring, struct sink *sink);
int flight_ring_take_all(struct flight_ring *ring, struct sink *sink);

void flight_ring_release(struct flight_ring *ring);

#endif
