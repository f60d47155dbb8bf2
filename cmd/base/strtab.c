// SPDX-License-Identifier: MIT
#include "base/strtab.h"

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include "base/alloc.h"

struct strtab_slot {
	u32 hash;
	str_id id; /* 0 in a free slot */
};

static u32 text_hash(struct text text)
{
	return (u32)XXH3_64bits(text.ptr, text.len);
}

static struct strtab_slot *find_slot(const struct strtab *table, struct text text, u32 hash)
{
	size_t mask = table->capacity - 1;

	for (size_t i = hash & mask;; i = (i + 1) & mask) {
		struct strtab_slot *slot = &table->slots[i];

		if (!slot->id ||
		    (slot->hash == hash && text_equal(strtab_text(table, slot->id), text)))
			return slot;
	}
}

static void grow(struct strtab *table)
{
	struct strtab_slot *old = table->slots;
	size_t old_capacity = table->capacity;

	table->capacity = old_capacity ? 2 * old_capacity : 64;
	table->slots = xcalloc(table->capacity, sizeof(*old));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].id)
			*find_slot(table, strtab_text(table, old[i].id), old[i].hash) = old[i];
	free(old);
}

str_id strtab_intern(struct strtab *table, struct text text)
{
	struct strtab_slot *slot;
	u32 hash;

	if (!text.ptr)
		return 0;
	if (unlikely(2 * table->strings.count >= table->capacity))
		grow(table);
	hash = text_hash(text);
	slot = find_slot(table, text, hash);
	if (unlikely(!slot->id)) {
		vec_push(&table->strings, arena_copy_text(&table->arena, text));
		*slot = (struct strtab_slot){ hash, (str_id)table->strings.count };
	}
	return slot->id;
}

str_id strtab_find(const struct strtab *table, struct text text)
{
	return table->capacity && text.ptr ? find_slot(table, text, text_hash(text))->id : 0;
}

void strtab_release(struct strtab *table)
{
	arena_release(&table->arena);
	vec_release(&table->strings);
	free(table->slots);
	*table = (struct strtab){ 0 };
}
