/* SPDX-License-Identifier: MIT */
/* A hash map from a pair of integers to a non-NULL pointer. A zeroed one is empty. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/types.h"

struct map_slot {
	u64 a, b;
	void *value; /* NULL in a free slot */
};

struct map {
	struct map_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

static inline size_t map_home(const struct map *map, u64 a, u64 b)
{
	u64 hash = (a + b * 0xc2b2ae3d27d4eb4fULL) * 0x9e3779b97f4a7c15ULL;

	return (hash >> 32 ^ hash >> 11) & (map->capacity - 1);
}

/* The slot that holds the key, or the free one where it would go. */
static inline struct map_slot *map_find_slot(const struct map *map, u64 a, u64 b)
{
	size_t i = map_home(map, a, b);

	while (map->slots[i].value && (map->slots[i].a != a || map->slots[i].b != b))
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

static inline void *map_get(const struct map *map, u64 a, u64 b)
{
	return map->capacity ? map_find_slot(map, a, b)->value : NULL;
}

/* These return the value that the key had, or NULL. */
void *map_put(struct map *map, u64 a, u64 b, void *value);
void *map_remove(struct map *map, u64 a, u64 b);

/* The key's value, made as size zeroed bytes from the heap if it has none. */
void *map_get_or_new(struct map *map, u64 a, u64 b, size_t size) __attribute__((returns_nonnull));

/* Empties the map, passing each value to release unless that is NULL. */
void map_release(struct map *map, void (*release)(void *value));

/* The first used slot from index on, or NULL. */
struct map_slot *map_next(const struct map *map, size_t index);

/* Declares slot, which visits each entry in no useful order. Do not add or remove meanwhile. */
#define map_for_each(slot, map)                              \
	for (struct map_slot *slot = map_next(map, 0); slot; \
	     slot = map_next(map, (size_t)(slot - (map)->slots) + 1))

#endif
