/* SPDX-License-Identifier: MIT */
/*
 * --min-duration on trace_marker: each thread's open blocks, which are written
 * only when they end. A signal handler pushes and pops above what it interrupts.
 */
#ifndef TRACEMARK_LIB_TRACE_MARKER_MIN_DURATION_H
#define TRACEMARK_LIB_TRACE_MARKER_MIN_DURATION_H

#include <string.h>

#include "lib/core/internal.h"
#include "lib/protocol/cycle_counter.h"
#include "lib/protocol/marker_grammar.h"

#pragma GCC visibility push(hidden)

/* Deeper blocks are written as a begin and an end, however short they are. */
#define PENDING_MAX 256
#define PENDING_TEXT_MAX 512

struct pending_block {
	uint64_t start_ns;
	uint32_t name_length, text_length;
	char name[MARKER_NAME_BYTES_MAX];
	char text[PENDING_TEXT_MAX];
};

/* Mapped on first use, and taken over by a new thread once its owner has ended. */
struct pending_stack {
	struct pending_stack *next;
	uint32_t owner;
	uint32_t depth;
	uint32_t overflow;
	struct pending_block blocks[PENDING_MAX];
};

extern __thread struct pending_stack *tracemark_pending;

struct pending_stack *tracemark_pending_take(void); /* or NULL */

/* False if the block cannot be held back. */
static inline bool pending_push(const char *name, size_t name_length, const char *text,
				size_t text_length)
{
	struct pending_stack *stack = tracemark_pending;
	struct pending_block *block;
	uint32_t depth;

	if (unlikely(!stack) && !(stack = tracemark_pending = tracemark_pending_take()))
		return false;
	depth = stack->depth;
	if (unlikely(depth == PENDING_MAX)) {
		add_relaxed(&stack->overflow, 1);
		return false;
	}
	store_relaxed(&stack->depth, depth + 1);
	signal_fence();
	block = &stack->blocks[depth];
	block->name_length = (uint32_t)min(name_length, sizeof(block->name));
	memcpy(block->name, name, block->name_length);
	block->text_length = 0;
	if (text) {
		block->text_length =
			(uint32_t)utf8_truncate(text, text_length, sizeof(block->text));
		memcpy(block->text, text, block->text_length);
	}
	block->start_ns = clock_ns(CLOCK_MONOTONIC);
	store_release(&stack->depth, depth + 1); /* again, for the next owner's sake */
	return true;
}

/* The innermost block of this name, or NULL if that was not held back. */
static inline const struct pending_block *pending_find(const char *name, size_t length)
{
	struct pending_stack *stack = tracemark_pending;

	if (!stack)
		return NULL;
	if (unlikely(stack->overflow)) {
		add_relaxed(&stack->overflow, -1);
		return NULL;
	}
	length = min(length, MARKER_NAME_BYTES_MAX);
	for (uint32_t depth = stack->depth; depth--;) {
		const struct pending_block *block = &stack->blocks[depth];

		if (block->name_length == length && memcmp(block->name, name, length) == 0)
			return block;
	}
	return NULL;
}

/* Any blocks inside it were left by longjmp(), and go with it. */
static inline void pending_pop(const struct pending_block *block)
{
	store_release(&tracemark_pending->depth, (uint32_t)(block - tracemark_pending->blocks));
}

#pragma GCC visibility pop

#endif
