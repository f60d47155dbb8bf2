// SPDX-License-Identifier: MIT
#include "base/arena.h"

#include <stdlib.h>

#include "base/alloc.h"

#define BLOCK_BYTES (32 << 10)
#define ALIGNMENT 8

struct arena_block {
	struct arena_block *next;
	char bytes[];
};

static char *add_block(struct arena *arena, size_t size)
{
	struct arena_block *block = xcalloc(1, sizeof(*block) + size);

	block->next = arena->blocks;
	arena->blocks = block;
	return block->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (size > BLOCK_BYTES / 4)
		return add_block(arena, size);
	if (size > arena->left || !arena->free) {
		arena->free = add_block(arena, BLOCK_BYTES);
		arena->left = BLOCK_BYTES;
	}
	arena->free += size;
	arena->left -= size;
	return arena->free - size;
}

struct text arena_copy_text(struct arena *arena, struct text text)
{
	if (text.ptr)
		text.ptr = memcpy(arena_alloc(arena, text.len + 1), text.ptr, text.len);
	return text;
}

void arena_release(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
