/* SPDX-License-Identifier: MIT */
/* One escaping routine per kind of output, so that users' text stays text. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/buf.h"

/* Valid UTF-8: each stray byte becomes U+FFFD. */
void escape_utf8(struct buf *out, struct text text);

/* A quoted JSON string, which is also safe inside an HTML script element. */
void escape_json(struct buf *out, struct text text);

/* An RFC 4180 field. What a spreadsheet would run as a formula gets a leading apostrophe. */
void escape_csv(struct buf *out, struct text text);

/* One line for a terminal: controls, direction overrides and stray bytes become \n, \x1b, ... */
void escape_terminal(struct buf *out, struct text text);

/* The length of the UTF-8 character that starts text, or 0 if it is malformed. */
size_t utf8_decode(struct text text, u32 *code_point);

#endif
