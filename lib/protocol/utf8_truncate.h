/* SPDX-License-Identifier: MIT */
/* Shortening text, alike in the process and in the recorder. */
#ifndef TRACEMARK_LIB_PROTOCOL_UTF8_TRUNCATE_H
#define TRACEMARK_LIB_PROTOCOL_UTF8_TRUNCATE_H

#include <stddef.h>

#define UTF8_CONTINUATIONS_MAX 3

/* How much of a text to keep so that it fits in most bytes and no character is split. */
static inline size_t utf8_truncate(const char *text, size_t length, size_t most)
{
	if (length <= most)
		return length;
	for (size_t back = 0; back <= UTF8_CONTINUATIONS_MAX && back <= most; back++)
		if ((text[most - back] & 0xc0) != 0x80)
			return most - back;
	return most;
}

#endif
