/* SPDX-License-Identifier: MIT */
/* A borrowed run of bytes: any encoding, and no NUL promised after it. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <string.h>

#include "base/types.h"

struct text {
	const char *ptr; /* NULL for no text at all */
	size_t len;
};

#define TEXT_NONE ((struct text){ NULL, 0 })
/* The arguments for "%.*s". */
#define TEXT_ARGS(text) (int)(text).len, (text).ptr ? (text).ptr : ""

/* White space within a line. */
static inline bool char_is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline struct text text_of(const char *string)
{
	return (struct text){ string, string ? strlen(string) : 0 };
}

static inline bool text_equal(struct text a, struct text b)
{
	return a.len == b.len && (!a.len || !memcmp(a.ptr, b.ptr, a.len));
}

static inline bool text_is(struct text text, const char *string)
{
	return text_equal(text, text_of(string));
}

/* Whether it is one of the alternatives in "a|b|c". */
bool text_is_one_of(struct text text, const char *alternatives);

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

/* Removes prefix from the front of *text, if it is there. */
static inline bool text_take_prefix(struct text *text, const char *prefix)
{
	size_t len = strlen(prefix);

	if (text->len < len || !text->ptr || memcmp(text->ptr, prefix, len) != 0)
		return false;
	text_skip(text, len);
	return true;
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

/* Removes and returns what precedes separator, or everything if there is none. */
struct text text_take_until(struct text *text, char separator);

/* Removes and returns the next run of characters that are not white space; empty at the end. */
struct text text_take_word(struct text *text);

/* Likewise for a run of letters, digits and underscores, with nothing skipped before it. */
struct text text_take_name(struct text *text);

/* These remove a number from the front; they fail, changing nothing, on none or on overflow. */
bool text_take_u64(struct text *text, u64 *value); /* decimal */
bool text_take_s64(struct text *text, s64 *value); /* decimal, with an optional sign */
bool text_take_hex(struct text *text, u64 *value); /* with or without 0x */
bool text_take_number(struct text *text, u64 *value); /* hexadecimal after 0x, else decimal */
bool text_take_id(struct text *text, s32 *id); /* decimal, for a thread, process or CPU */

/*
 * Removes a number such as "-1.25" from the front of text, and gives it times
 * unit, a power of ten. It is exact, where a double could not hold a timestamp to
 * the nanosecond; digits beyond the unit are dropped. Fails, changing nothing, on
 * no number or on overflow.
 */
bool text_take_decimal(struct text *text, s64 unit, s64 *value);

/* Whether all of text is a finite number in a form that strtod() takes. */
bool text_to_real(struct text text, double *value);

struct text text_trim(struct text text);
struct text text_base_name(struct text path); /* all after the last slash */
int text_compare(struct text a, struct text b);

#endif
