/* SPDX-License-Identifier: MIT */
/* Measuring and shaping text for a terminal. All text here has been through escape_terminal(). */
#ifndef REPORT_TABLE_TERMINAL_H
#define REPORT_TABLE_TERMINAL_H

#include "base/buf.h"

/* In character cells, where most of CJK takes two and a combining mark none. */
int terminal_width(struct text text);

void terminal_repeat(struct buf *out, const char *string, int count);

/* At most width cells of text, with an ellipsis for what is left out of its middle. */
void terminal_shorten(struct buf *out, struct text text, int width);

/* Lines of at most width cells, broken at spaces; any width if 0. Later lines are indented. */
void terminal_wrap(struct buf *out, struct text text, int width, int indent);

#endif
