/* SPDX-License-Identifier: MIT */
/*
 * --min-duration on trace_marker: each thread's open blocks, which are written
 * only when they end. A signal handler pushes and pops above what it interrupts.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core.h"
#include "ticks.h"

/* Deeper blocks are written as a begin and an end, however short they are. */
#define PENDING_MAX 256

/* Mapped on first use, and taken over by a new thread once its owner has ended. */
struct pending_stack {
	struct pending_stack *next;
	uint32_t owner;
	uint32_t depth;
	uint32_t overflow;
	struct pending_block blocks[PENDING_MAX];
};

static struct pending_stack *all_stacks;
static __thread struct pending_stack *own_stack;

static struct pending_stack *take_stack(void)
{
	uint32_t tid = (uint32_t)syscall(SYS_gettid);
	struct pending_stack *stack;

	for (stack = load_acquire(&all_stacks); stack; stack = stack->next) {
		uint32_t owner = load_relaxed(&stack->owner);

		if (tracemark_thread_is_gone(owner) && compare_swap(&stack->owner, &owner, tid)) {
			(void)load_acquire(&stack->depth);
			store_relaxed(&stack->depth, 0);
			store_relaxed(&stack->overflow, 0);
			return stack;
		}
	}
	stack = mmap(NULL, sizeof(*stack), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (stack == MAP_FAILED)
		return NULL;
	stack->owner = tid;
	stack->next = load_relaxed(&all_stacks);
	while (!compare_swap(&all_stacks, &stack->next, stack))
		;
	return stack;
}

/* False if the block cannot be held back. */
bool tracemark_pending_push(const char *name, const char *text, size_t length)
{
	struct pending_stack *stack = own_stack ? own_stack : (own_stack = take_stack());
	struct pending_block *block;
	uint32_t depth;

	if (!stack)
		return false;
	depth = stack->depth;
	if (depth == PENDING_MAX) {
		add_relaxed(&stack->overflow, 1);
		return false;
	}
	store_relaxed(&stack->depth, depth + 1);
	signal_fence();
	block = &stack->blocks[depth];
	block->name_length = (uint32_t)strnlen(name, sizeof(block->name));
	memcpy(block->name, name, block->name_length);
	block->text_length = text ? (uint32_t)tracemark_cut(text, length, sizeof(block->text)) : 0;
	if (text)
		memcpy(block->text, text, block->text_length);
	block->start_ns = clock_ns(CLOCK_MONOTONIC);
	store_release(&stack->depth, depth + 1);
	return true;
}

/* The innermost block of this name, or NULL if that was not held back. */
const struct pending_block *tracemark_pending_find(const char *name)
{
	size_t length = strnlen(name, PENDING_NAME_MAX);
	struct pending_stack *stack = own_stack;

	if (!stack)
		return NULL;
	if (stack->overflow) {
		add_relaxed(&stack->overflow, -1);
		return NULL;
	}
	for (uint32_t depth = stack->depth; depth--;) {
		const struct pending_block *block = &stack->blocks[depth];

		if (block->name_length == length && memcmp(block->name, name, length) == 0)
			return block;
	}
	return NULL;
}

/* Any blocks inside it were left by longjmp(), and go with it. */
void tracemark_pending_pop(const struct pending_block *block)
{
	store_release(&own_stack->depth, (uint32_t)(block - own_stack->blocks));
}

/* In the child of a fork, where every stack's owner is gone. */
void tracemark_pending_forget(void)
{
	own_stack = NULL;
}
