/* SPDX-License-Identifier: MIT */
/* Text input, a line at a time, without its byte-order mark or line ends. */
#ifndef READ_IO_LINES_H
#define READ_IO_LINES_H

#include "read/io/input.h"

/* Zero it and set input, and offset if the text starts later; release it after use. */
struct lines {
	struct input *input;
	u64 offset; /* of the next byte to read from the input */
	bool cr_only; /* see input_is_cr_only() */
	u64 number; /* of the line last returned, from 1 */
	bool unterminated; /* that line had no newline */
	struct buf window;
	size_t used;
};

/* Returns 1 with a line that is valid until the next call, 0 at the end, or -errno. */
int lines_next(struct lines *lines, struct text *line, struct error *err);
void lines_release(struct lines *lines);

/* Where in the input the next line starts. */
u64 lines_offset(const struct lines *lines);

/* Whether a text file's lines end in a lone CR. In any other, a CR within a line is text. */
bool input_is_cr_only(const struct input *input);

/* For the head of an input: the text without a byte-order mark, and its lines however they end. */
struct text without_byte_order_mark(struct text text);
struct text text_take_line(struct text *text);

#endif
