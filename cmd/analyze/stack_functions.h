/* SPDX-License-Identifier: MIT */
/* The functions of a call stack, and which of its frames a profile shows. */
#ifndef ANALYZE_STACK_FUNCTIONS_H
#define ANALYZE_STACK_FUNCTIONS_H

#include "model/model.h"
#include "trace/stack.h"

/* The function of a frame: its site without the line, and never without a name. */
u32 site_function(struct trace *trace, u32 site);

/* The same, but "[libgame.so]" for all that go by an offset, since those differ between builds. */
u32 site_function_or_object(struct trace *trace, u32 site);

/*
 * The stack of a sample or a wait, less the C library's start-up and the scheduler that every
 * wait ends in. With a block, less the frames outside it too, which may leave none.
 */
struct stack stack_to_show(const struct trace *trace, u32 stack, bool is_wait,
			   const struct span *block);

/* A key for the blocks in which one stack shows the same frames. block may be NULL. */
static inline u64 block_place(const struct span *block)
{
	return block ? (u64)block->site << 32 | (block->path->index + 1) : 0;
}

/* The innermost function that is the program's own, or failing that the innermost. */
u32 stack_own_function(struct trace *trace, u32 stack, bool is_wait);

#endif
