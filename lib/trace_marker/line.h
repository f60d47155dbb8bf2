/* SPDX-License-Identifier: MIT */
/* The text of one marker, and the numbers and escaped fields that it is made of. */
#ifndef TRACEMARK_LIB_TRACE_MARKER_LINE_H
#define TRACEMARK_LIB_TRACE_MARKER_LINE_H

#include <string.h>

#include "lib/core/internal.h"
#include "lib/protocol/marker_grammar.h"

#pragma GCC visibility push(hidden)

#define LINE_ESCAPE_BYTES 4 /* \xHH */
#define LINE_NUMBER_BYTES 24

/*
 * On the stack, because the kernel cannot always fault in the page of a literal.
 * Only fields are checked for room: the grammar leaves enough for all the rest.
 */
struct line {
	size_t length;
	char bytes[MARKER_BYTES_MAX + LINE_NUMBER_BYTES];
};

static inline void line_put(struct line *line, const char *bytes, size_t length)
{
	memcpy(line->bytes + line->length, bytes, length);
	line->length += length;
}

#define line_put_literal(line, literal) line_put(line, literal, sizeof(literal) - 1)

static inline void line_put_digits(struct line *line, uint64_t value, unsigned int base)
{
	char *to = line->bytes + line->length;
	size_t count = 1;

	for (uint64_t rest = value; rest >= base; rest /= base)
		count++;
	line->length += count;
	for (; count; value /= base)
		to[--count] = MARKER_DIGITS[value % base];
}

static inline void line_put_decimal(struct line *line, uint64_t value)
{
	line_put_digits(line, value, 10);
}

static inline void line_put_word(struct line *line, uint64_t value)
{
	line_put_digits(line, value, 1u << MARKER_DIGIT_BITS);
}

/* Whether a text can stand for itself in plain atrace. */
bool tracemark_is_plain(const char *text, size_t length);

/* Escapes a text into at most most bytes, and leaves reserved bytes of the line free. */
void tracemark_put_field(struct line *line, const char *text, size_t length, size_t most,
			 size_t reserved);

#pragma GCC visibility pop

#endif
