/* SPDX-License-Identifier: MIT */
/* More ways to take text apart, for parsers. */
#ifndef BASE_SCAN_H
#define BASE_SCAN_H

#include "base/text.h"

/* The first occurrence of word, or NULL. */
static inline const char *text_find(struct text text, const char *word)
{
	return text.ptr ? memmem(text.ptr, text.len, word, strlen(word)) : NULL;
}

/* What precedes a place within text. */
static inline struct text text_before(struct text text, const char *place)
{
	return (struct text){ text.ptr, (size_t)(place - text.ptr) };
}

/* count must be at most the length. */
static inline void text_skip(struct text *text, size_t count)
{
	text->ptr += count;
	text->len -= count;
}

static inline void text_skip_all(struct text *text, char c)
{
	while (text->len && *text->ptr == c)
		text_skip(text, 1);
}

/* Removes suffix from the end of *text, if it is there. */
static inline bool text_take_suffix(struct text *text, const char *suffix)
{
	size_t len = strlen(suffix);

	if (text->len < len || memcmp(text->ptr + text->len - len, suffix, len) != 0)
		return false;
	text->len -= len;
	return true;
}

/*
 * Removes a number such as "-1.25" from the front of text, and gives it times
 * unit, a power of ten. It is exact, where a double could not hold a timestamp to
 * the nanosecond; digits beyond the unit are dropped. Fails, changing nothing, on
 * no number or on overflow.
 */
bool text_take_decimal(struct text *text, s64 unit, s64 *value);

#endif
