/* SPDX-License-Identifier: MIT */
/* A string table: equal bytes get one small, dense id. A zeroed one is empty. */
#ifndef BASE_STRTAB_H
#define BASE_STRTAB_H

#include "base/arena.h"
#include "base/vec.h"

/* Counts from 1; 0 is no string. Dense, so it can index a vector. */
typedef u32 str_id;
typedef VEC(str_id) name_list;

struct strtab {
	struct arena arena;
	VEC(struct text) strings; /* by id - 1 */
	struct strtab_slot *slots;
	size_t capacity;
};

str_id strtab_intern(struct strtab *table, struct text text); /* 0 for no text */
str_id strtab_find(const struct strtab *table, struct text text); /* 0 if absent */
void strtab_release(struct strtab *table);

/* Lives as long as the table, and has a NUL after it. */
static inline struct text strtab_text(const struct strtab *table, str_id id)
{
	return id ? table->strings.items[id - 1] : TEXT_NONE;
}

#endif
