/* SPDX-License-Identifier: MIT */
/* Zeroed memory that is freed all at once. A zeroed arena is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/text.h"

struct arena {
	struct arena_block *blocks;
	char *free;
	size_t left;
};

void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));

/* The copy has a NUL after it. No text stays no text. */
struct text arena_copy_text(struct arena *arena, struct text text);

void arena_release(struct arena *arena);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

#endif
