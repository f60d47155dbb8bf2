/* SPDX-License-Identifier: MIT */
/*
 * A text whose integers are kept apart. The texts of one format then mostly share a pattern, and
 * are far cheaper to make and to store than if each were different.
 */
#ifndef TRACE_SPLIT_TEXT_H
#define TRACE_SPLIT_TEXT_H

#include "base/buf.h"

#define SPLIT_NUMBERS_MAX 8
#define SPLIT_TEXT_BYTES_MAX 1024 /* by split_text_bytes() */

struct split_text {
	struct text pattern; /* each number replaces one NUL, from the first on */
	u32 count;
	s64 numbers[SPLIT_NUMBERS_MAX];
};

/* The most that the whole text can take. */
static inline size_t split_text_bytes(const struct split_text *split)
{
	return split->pattern.len + split->count * INTEGER_BYTES_MAX;
}

/* Makes the whole text in room, which has split_text_bytes(), unless that is the pattern itself. */
struct text split_text_join(const struct split_text *split, char *room);

#endif
