/* SPDX-License-Identifier: MIT */
/* The ring buffer of a perf event. */
#ifndef RECORD_SAMPLE_RING_H
#define RECORD_SAMPLE_RING_H

#include <linux/perf_event.h>

#include "base/buf.h"

struct perf_ring {
	struct perf_event_mmap_page *control; /* NULL unless mapped */
	const char *data;
	u64 size;
	u64 head, tail; /* what is between them is ours to read */
	u64 peak; /* the most that it has held since the last refill */
	struct buf whole; /* a record that wraps around */
};

/* size is a power of two. Returns 0 or -errno. */
int perf_ring_map(struct perf_ring *ring, int fd, u64 size);
void perf_ring_unmap(struct perf_ring *ring);

/* Takes note of what the kernel has written since the last call. */
void perf_ring_refill(struct perf_ring *ring);

/* NULL at the head. It is valid until the next call, or until it is consumed. */
const struct perf_event_header *perf_ring_record(struct perf_ring *ring, u64 position);

/* Gives the oldest record's room back to the kernel. */
void perf_ring_consume(struct perf_ring *ring);

#endif
