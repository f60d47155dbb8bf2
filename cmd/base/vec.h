/* SPDX-License-Identifier: MIT */
/* Growable arrays. A zeroed one is empty; growing one moves its items. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <stdlib.h>

#include "base/types.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Returns items with room for needed of them; the new room is zeroed. */
void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
	__attribute__((returns_nonnull));

#define vec_reserve(vec, needed)                                                          \
	(unlikely((needed) > (vec)->capacity) ?                                           \
		 (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (needed), \
						sizeof(*(vec)->items))) :                 \
		 (void)0)

#define vec_push(vec, ...) \
	(vec_reserve(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

/* A pointer to item index of a vector that never shrinks, grown with zeroes to hold it. */
#define vec_at(vec, index)                                 \
	({                                                 \
		size_t vec_index = (index);                \
		if (unlikely(vec_index >= (vec)->count)) { \
			vec_reserve(vec, vec_index + 1);   \
			(vec)->count = vec_index + 1;      \
		}                                          \
		&(vec)->items[vec_index];                  \
	})

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

/* Declares item, a pointer to each element in turn. */
#define vec_for_each(item, vec)                          \
	for (typeof(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, order) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), order) : (void)0)

#define vec_release(vec) \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

#define vec_drop_first(vec, dropped)                                                    \
	do {                                                                            \
		size_t vec_dropped = (dropped);                                         \
		if (vec_dropped)                                                        \
			memmove((vec)->items, (vec)->items + vec_dropped,               \
				((vec)->count -= vec_dropped) * sizeof(*(vec)->items)); \
	} while (0)

#endif
