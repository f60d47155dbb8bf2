/* SPDX-License-Identifier: MIT */
/* The BPF programs that uprobes run, and the ring into which they all write. */
#ifndef RECORD_PROBE_HITS_H
#define RECORD_PROBE_HITS_H

#include "record/probe/probe.h"

#define HIT_TEXT_BYTES 1024

struct hit {
	s64 ts;
	u64 sp;
	u64 lost_before; /* how many hits had found the ring full by then */
	s32 tid; /* in the initial PID namespace, as in the kernel's records */
	u32 uprobe; /* its index */

	/* Only for a uprobe with text. */
	s64 text_size; /* with the NUL; negative if it could not be read */
	char text[];
};

/* A zeroed one is closed. */
struct hit_ring {
	int ring_fd, lost_fd;
	u64 *consumed;
	const u64 *produced; /* the data follows on the next page, mapped twice in a row */
	u64 head; /* as of the last refill */
	u64 lost; /* likewise */
};

/* Close it after a failure too. */
int hit_ring_open(struct hit_ring *ring, struct error *err);
void hit_ring_close(struct hit_ring *ring);

/* Sets uprobe->program_fd. */
int hit_program_load(const struct hit_ring *ring, struct uprobe *uprobe, u32 index,
		     struct error *err);

/* Takes note of what has been written since the last call. */
void hit_ring_refill(struct hit_ring *ring);

/* The oldest, or NULL. Each thread's are in order, and all nearly so. */
const struct hit *hit_ring_peek(const struct hit_ring *ring);
void hit_ring_consume(struct hit_ring *ring);

static inline bool hit_ring_is_drained(const struct hit_ring *ring)
{
	return *ring->consumed >= ring->head;
}

#endif
