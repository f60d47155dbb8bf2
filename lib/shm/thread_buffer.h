/* SPDX-License-Identifier: MIT */
/*
 * A lane is a thread's place in the pool. A signal handler that interrupts a
 * marker finds the lane busy, and takes the next one.
 */
#ifndef TRACEMARK_LIB_SHM_THREAD_BUFFER_H
#define TRACEMARK_LIB_SHM_THREAD_BUFFER_H

#include "lib/core/internal.h"
#include "lib/protocol/cycle_counter.h"

#pragma GCC visibility push(hidden)

#define LANES 3
#define QUICK_WORDS_MAX 3

struct lane {
	uintptr_t busy; /* an address on the stack of the marker that is being written, or 0 */
	struct pool_chunk *chunk;
	uint32_t used; /* words */
	uint32_t quick_until; /* a quick record may start below this; 0 where none may */
	uint32_t recording; /* the gate's value when the chunk was claimed */
	uint32_t clock;
	uint64_t dropped, dropped_since; /* not yet reported in a POOL_LOST */
};

struct lanes {
	struct lane lane[LANES];
	uint32_t tid; /* 0 before the first chunk */
	uint32_t tied_in; /* the recording in which tie is good */
	uint64_t tie;
};

extern __thread struct lanes tracemark_lanes;

/* The recorder's CPU read these lines last, and to take each back only when needed would stall. */
static inline void lane_prefetch(const uint64_t *record)
{
	uintptr_t ahead = (uintptr_t)record + POOL_PREFETCH_BYTES;

#ifdef __x86_64__
	__asm__ volatile("prefetchw (%0)" : : "r"(ahead)); /* the builtin needs -mprfchw for this */
#else
	__builtin_prefetch((const void *)ahead, 1);
#endif
}

/* Whether the gate is open, and for the recording that lane_write_quickly() would write to. */
static inline bool lane_is_current(void)
{
	return tracemark_recording() == tracemark_lanes.lane[0].recording;
}

/*
 * The whole of a marker, in the common case: no call and no atomic operation.
 * If it returns false, tracemark_lane_write() has to do it.
 */
static inline __attribute__((always_inline)) bool lane_write_quickly(uint64_t head, bool has_word,
								     uint64_t word)
{
	struct lane *lane = &tracemark_lanes.lane[0];
	struct pool_chunk *chunk;
	uint32_t used;

	if (unlikely(lane->busy))
		return false;
	lane->busy = (uintptr_t)__builtin_dwarf_cfa();
	signal_fence();
	chunk = lane->chunk;
	used = lane->used;
	if (unlikely(used >= lane->quick_until)) {
		lane->busy = 0;
		return false;
	}
	lane_prefetch(&chunk->data[used]);
	chunk->data[used] = head;
	chunk->data[used + 1] = ticks_read();
	if (has_word)
		chunk->data[used + 2] = word;
	used += POOL_RECORD_WORDS_MIN + has_word;
	lane->used = used;
	store_release(&chunk->header.used, used);
	signal_fence();
	lane->busy = 0;
	return true;
}

#pragma GCC visibility pop

#endif
