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

struct thread_buffer {
	uintptr_t busy; /* an address on the stack of the marker that is being written, or 0 */
	struct shm_chunk *chunk;
	uint32_t used; /* words */
	uint32_t quick_words; /* how far quick records may fill the chunk; 0 where none may */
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
 * A marker in the common case, with no atomic operation. It has its own copy of the buffer's
 * place, which a handler that forks would wipe.
 */
struct quick_record {
	struct shm_chunk *chunk;
	uint32_t used;
	uint64_t *words;
};

/* Finds room for so many words. If it returns false, tracemark_buffer_write() has to do it. */
static inline __attribute__((always_inline)) bool quick_record_open(struct quick_record *record,
								    uint32_t words)
{
	struct thread_buffer *buffer = &tracemark_buffers.buffer[0];

	if (unlikely(buffer->busy))
		return false;
	buffer->busy = (uintptr_t)__builtin_dwarf_cfa();
	signal_fence();
	record->chunk = buffer->chunk;
	record->used = buffer->used;
	if (unlikely(record->used + words > buffer->quick_words)) {
		buffer->busy = 0;
		return false;
	}
	record->words = &record->chunk->data[record->used];
	buffer_prefetch(record->words);
	return true;
}

/* Adds the head and the timestamp to what follows them. */
static inline __attribute__((always_inline)) void quick_record_commit(
	const struct quick_record *record, uint64_t head, uint32_t words)
{
	struct thread_buffer *buffer = &tracemark_buffers.buffer[0];

	record->words[0] = head;
	record->words[1] = ticks_read();
	buffer->used = record->used + words;
	store_release(&record->chunk->header.used, record->used + words);
	signal_fence();
	buffer->busy = 0;
}

/* The whole of a marker that has at most one word. False as for quick_record_open(). */
static inline __attribute__((always_inline)) bool buffer_write_quickly(uint64_t head, bool has_word,
								       uint64_t word)
{
	struct quick_record record;

	if (!quick_record_open(&record, SHM_RECORD_WORDS_MIN + has_word))
		return false;
	if (has_word)
		record.words[SHM_RECORD_WORDS_MIN] = word;
	quick_record_commit(&record, head, SHM_RECORD_WORDS_MIN + has_word);
	return true;
}

#pragma GCC visibility pop

#endif
