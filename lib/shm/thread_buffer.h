/* SPDX-License-Identifier: MIT */
/*
 * A buffer is a thread's place in the segment. A signal handler that interrupts a
 * marker finds the buffer busy, and takes the next one.
 */
#ifndef TRACEMARK_LIB_SHM_THREAD_BUFFER_H
#define TRACEMARK_LIB_SHM_THREAD_BUFFER_H

#include "lib/core/internal.h"
#include "lib/protocol/cycle_counter.h"

#pragma GCC visibility push(hidden)

#define BUFFERS_PER_THREAD 3
#define QUICK_WORDS_MAX 3

struct thread_buffer {
	uintptr_t busy; /* an address on the stack of the marker that is being written, or 0 */
	struct shm_chunk *chunk;
	uint32_t used; /* words */
	uint32_t quick_until; /* a quick record may start below this; 0 where none may */
	uint32_t recording; /* the gate's value when the chunk was claimed */
	uint32_t clock;
	uint64_t dropped, dropped_since; /* not yet reported in a SHM_LOST */
};

struct thread_buffers {
	struct thread_buffer buffer[BUFFERS_PER_THREAD];
	uint32_t generation; /* of the process that they belong to; 0 before the first marker */
	uint32_t tid; /* 0 until it is needed */
	uint32_t tid_key_recording; /* the recording in which tid_key is good; 0 before any */
	uint64_t tid_key;
};

extern __thread struct thread_buffers tracemark_buffers;

bool tracemark_buffer_write(struct mark *mark);
bool tracemark_buffers_forget(void);

/* The recorder's CPU read these lines last, and to take each back only when needed would stall. */
static inline void buffer_prefetch(const uint64_t *record)
{
	uintptr_t ahead = (uintptr_t)record + SHM_PREFETCH_BYTES;

#ifdef __x86_64__
	__asm__ volatile("prefetchw (%0)" : : "r"(ahead)); /* the builtin needs -mprfchw for this */
#else
	__builtin_prefetch((const void *)ahead, 1);
#endif
}

/* Whether the gate is open, and for the recording that buffer_write_quickly() would write to. */
static inline bool buffer_is_current(void)
{
	return tracemark_recording() == tracemark_buffers.buffer[0].recording;
}

/*
 * The whole of a marker, in the common case: no call and no atomic operation.
 * If it returns false, tracemark_buffer_write() has to do it.
 */
static inline __attribute__((always_inline)) bool buffer_write_quickly(uint64_t head, bool has_word,
								       uint64_t word)
{
	struct thread_buffer *buffer = &tracemark_buffers.buffer[0];
	struct shm_chunk *chunk;
	uint32_t used;

	if (unlikely(buffer->busy))
		return false;
	buffer->busy = (uintptr_t)__builtin_dwarf_cfa();
	signal_fence();
	chunk = buffer->chunk;
	used = buffer->used;
	if (unlikely(used >= buffer->quick_until)) {
		buffer->busy = 0;
		return false;
	}
	buffer_prefetch(&chunk->data[used]);
	chunk->data[used] = head;
	chunk->data[used + 1] = ticks_read();
	if (has_word)
		chunk->data[used + 2] = word;
	used += SHM_RECORD_WORDS_MIN + has_word;
	buffer->used = used;
	store_release(&chunk->header.used, used);
	signal_fence();
	buffer->busy = 0;
	return true;
}

#pragma GCC visibility pop

#endif
