/* SPDX-License-Identifier: MIT */
/* A string table: equal bytes get one small, dense id. A zeroed one is empty. */
#ifndef BASE_STRTAB_H
#define BASE_STRTAB_H

#include "base/arena.h"
#include "base/vec.h"

/* Counts from 1; 0 is no string. Dense, so it can index a vector. */
typedef u32 str_id;
typedef VEC(str_id) name_list;

struct strtab_string {
	u32 len : 29;
	u32 on_heap : 1; /* not in the arena */
	u32 transient : 1;
	u32 marked : 1;
	char bytes[];
};

struct strtab {
	struct arena arena;
	VEC(struct strtab_string *) strings; /* by id - 1; NULL where one was swept */
	struct strtab_slot *slots;
	size_t capacity;
	name_list transient_ids, free_ids;
	size_t transient_bytes; /* what those strings cost, with their share of the table */
};

str_id strtab_intern(struct strtab *table, struct text text); /* 0 for no text */
str_id strtab_find(const struct strtab *table, struct text text); /* 0 if absent */
void strtab_release(struct strtab *table);

/*
 * A transient string lasts until a sweep finds it unmarked, and its id is then used again.
 * strtab_intern() of the same bytes makes it last like any other.
 */
str_id strtab_intern_transient(struct strtab *table, struct text text);
void strtab_mark(struct strtab *table, str_id id); /* takes any id, and 0 */
void strtab_sweep(struct strtab *table);

/* Lives as long as the string, is aligned for a u32, and has a NUL after it. */
static inline struct text strtab_text(const struct strtab *table, str_id id)
{
	const struct strtab_string *string;

	if (!id)
		return TEXT_NONE;
	string = table->strings.items[id - 1];
	return (struct text){ string->bytes, string->len };
}

#endif
