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

/* Removes prefix from the front of *text, if it is there. */
static inline bool text_take_prefix(struct text *text, const char *prefix)
{
	size_t len = strlen(prefix);

	if (text->len < len || !text->ptr || memcmp(text->ptr, prefix, len) != 0)
		return false;
	text->ptr += len;
	text->len -= len;
	return true;
}

/* Removes and returns what precedes separator, or everything if there is none. */
struct text text_take_until(struct text *text, char separator);

/* These remove a number from the front; they fail, changing nothing, on none or on overflow. */
bool text_take_u64(struct text *text, u64 *value); /* decimal */
bool text_take_s64(struct text *text, s64 *value); /* decimal, with an optional sign */
bool text_take_hex(struct text *text, u64 *value); /* with or without 0x */

struct text text_trim(struct text text);
int text_compare(struct text a, struct text b);

#endif
