// SPDX-License-Identifier: MIT
#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"

static void map_grow(struct map *map)
{
	struct map grown = { .capacity = map->capacity ? 2 * map->capacity : 8,
			     .count = map->count };

	grown.slots = xcalloc(grown.capacity, sizeof(*grown.slots));
	map_for_each(slot, map)
		*map_find_slot(&grown, slot->a, slot->b) = *slot;
	free(map->slots);
	*map = grown;
}

void *map_put(struct map *map, u64 a, u64 b, void *value)
{
	struct map_slot *slot;
	void *old;

	if (2 * map->count >= map->capacity)
		map_grow(map);
	slot = map_find_slot(map, a, b);
	old = slot->value;
	map->count += !old;
	*slot = (struct map_slot){ a, b, value };
	return old;
}

/*
 * Moves later entries back, so that no search is cut short by the hole and no tombstone is
 * needed.
 */
static void close_hole(struct map *map, size_t hole)
{
	size_t mask = map->capacity - 1;

	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		size_t home = map_home(map, map->slots[i].a, map->slots[i].b);

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = NULL;
}

void *map_remove(struct map *map, u64 a, u64 b)
{
	struct map_slot *slot = map->capacity ? map_find_slot(map, a, b) : NULL;
	void *old = slot ? slot->value : NULL;

	if (old) {
		close_hole(map, (size_t)(slot - map->slots));
		map->count--;
	}
	return old;
}

void *map_get_or_new(struct map *map, u64 a, u64 b, size_t size)
{
	void *value = map_get(map, a, b);

	if (!value) {
		value = xcalloc(1, size);
		map_put(map, a, b, value);
	}
	return value;
}

void map_release(struct map *map, void (*release)(void *value))
{
	if (release)
		map_for_each(slot, map)
			release(slot->value);
	free(map->slots);
	*map = (struct map){ 0 };
}

struct map_slot *map_next(const struct map *map, size_t index)
{
	for (; index < map->capacity; index++)
		if (map->slots[index].value)
			return &map->slots[index];
	return NULL;
}
