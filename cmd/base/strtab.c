// SPDX-License-Identifier: MIT
#include "base/strtab.h"

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include "base/alloc.h"

#define LENGTH_MAX ((1U << 29) - 1)
/* malloc's own, and the string's places in the table and in what is indexed by id. */
#define OVERHEAD_BYTES 64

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

static void place(struct strtab *table, struct strtab_slot slot)
{
	size_t mask = table->capacity - 1, i = slot.hash & mask;

	while (table->slots[i].id)
		i = (i + 1) & mask;
	table->slots[i] = slot;
}

static void grow(struct strtab *table)
{
	struct strtab_slot *old = table->slots;
	size_t old_capacity = table->capacity;

	table->capacity = old_capacity ? 2 * old_capacity : 64;
	table->slots = xcalloc(table->capacity, sizeof(*old));
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].id)
			place(table, old[i]);
	free(old);
}

static str_id add_string(struct strtab *table, struct text text, bool transient)
{
	size_t size = sizeof(struct strtab_string) + text.len + 1;
	struct strtab_string *string;
	str_id id;

	if (text.len > LENGTH_MAX)
		alloc_failed();
	string = transient ? xcalloc(1, size) : arena_alloc(&table->arena, size);
	string->len = text.len & LENGTH_MAX;
	string->on_heap = string->transient = transient;
	memcpy(string->bytes, text.ptr, text.len);
	id = table->free_ids.count ? table->free_ids.items[--table->free_ids.count] :
				     (str_id)table->strings.count + 1;
	*vec_at(&table->strings, id - 1) = string;
	if (transient) {
		vec_push(&table->transient_ids, id);
		table->transient_bytes += text.len + OVERHEAD_BYTES;
	}
	return id;
}

static inline str_id intern(struct strtab *table, struct text text, bool transient)
{
	struct strtab_slot *slot;
	u32 hash;

	if (!text.ptr)
		return 0;
	if (unlikely(2 * table->strings.count >= table->capacity))
		grow(table);
	hash = text_hash(text);
	slot = find_slot(table, text, hash);
	if (unlikely(!slot->id))
		*slot = (struct strtab_slot){ hash, add_string(table, text, transient) };
	else if (unlikely(table->transient_ids.count) && !transient)
		table->strings.items[slot->id - 1]->transient = false;
	return slot->id;
}

str_id strtab_intern(struct strtab *table, struct text text)
{
	return intern(table, text, false);
}

str_id strtab_intern_transient(struct strtab *table, struct text text)
{
	return intern(table, text, true);
}

void strtab_mark(struct strtab *table, str_id id)
{
	struct strtab_string *string = id ? table->strings.items[id - 1] : NULL;

	if (string && string->transient)
		string->marked = true;
}

/* The entries after it are placed again, so that no search is cut short by the hole. */
static void remove_string(struct strtab *table, str_id id)
{
	struct text text = strtab_text(table, id);
	size_t i = (size_t)(find_slot(table, text, text_hash(text)) - table->slots);

	table->slots[i].id = 0;
	while (table->slots[i = (i + 1) & (table->capacity - 1)].id) {
		struct strtab_slot moved = table->slots[i];

		table->slots[i].id = 0;
		place(table, moved);
	}
	free(table->strings.items[id - 1]);
	table->strings.items[id - 1] = NULL;
	vec_push(&table->free_ids, id);
}

void strtab_sweep(struct strtab *table)
{
	size_t kept = 0;

	table->transient_bytes = 0;
	vec_for_each(id, &table->transient_ids) {
		struct strtab_string *string = table->strings.items[*id - 1];

		if (!string->transient)
			continue;
		if (!string->marked) {
			remove_string(table, *id);
			continue;
		}
		string->marked = false;
		table->transient_bytes += (size_t)string->len + OVERHEAD_BYTES;
		table->transient_ids.items[kept++] = *id;
	}
	table->transient_ids.count = kept;
}

str_id strtab_find(const struct strtab *table, struct text text)
{
	return table->capacity && text.ptr ? find_slot(table, text, text_hash(text))->id : 0;
}

void strtab_release(struct strtab *table)
{
	if (table->transient_ids.capacity)
		vec_for_each(string, &table->strings)
			if (*string && (*string)->on_heap)
				free(*string);
	vec_release(&table->transient_ids);
	vec_release(&table->free_ids);
	arena_release(&table->arena);
	vec_release(&table->strings);
	free(table->slots);
	*table = (struct strtab){ 0 };
}
