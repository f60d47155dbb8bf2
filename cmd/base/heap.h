/* SPDX-License-Identifier: MIT */
/* A priority queue, smallest key first; equal keys leave in the order of their ties. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include "base/vec.h"

struct heap_item {
	s64 key;
	s64 tie;
	void *value;
};

/* A zeroed one is empty. items[0] is the smallest; free it with vec_release(). */
typedef VEC(struct heap_item) heap_t;

void heap_push(heap_t *heap, s64 key, s64 tie, void *value);
void *heap_pop(heap_t *heap);

/* Gives the smallest item a new key: the one step of a k-way merge. */
void heap_update_top(heap_t *heap, s64 key, s64 tie);

#endif
