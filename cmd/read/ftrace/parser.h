/* SPDX-License-Identifier: MIT */
/* One pass over ftrace text, whatever file holds it: lines go in, and events come out. */
#ifndef READ_FTRACE_PARSER_H
#define READ_FTRACE_PARSER_H

#include "read/reader.h"

struct text_parser;

/* A reader's open() and close(). What they keep in source->state lasts from pass to pass. */
int parser_open_source(struct source *source);
void parser_close_source(struct source *source);

struct text_parser *parser_new(struct source *source, struct sink *sink);
int parser_put_line(struct text_parser *parser, u64 number, struct text text);

/*
 * Unless status is an error, which it then returns, sends what is still held and
 * reports what was wrong with the text. Frees the parser. unterminated is whether
 * the text stopped within its last line.
 */
int parser_finish(struct text_parser *parser, int status, bool unterminated);

#endif
