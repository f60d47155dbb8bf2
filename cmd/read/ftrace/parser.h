/* SPDX-License-Identifier: MIT */
/* One pass over ftrace text, whatever file holds it: lines go in, and events come out. */
#ifndef READ_FTRACE_PARSER_H
#define READ_FTRACE_PARSER_H

#include "read/reader.h"

struct text_parser;

/* What lasts from pass to pass, as source->state. */
struct text_file {
	struct records *records;
	bool cr_only;
};

/* Also for the text inside a file of another format. */
extern const struct reader ftrace_text_reader;

/* A reader's open() and close(). */
int parser_open_source(struct source *source);
void parser_close_source(struct source *source);

struct text_parser *parser_new(struct source *source);
int parser_put_line(struct text_parser *parser, u64 number, struct text text);

/*
 * Sends what is still held, and reports what was wrong with the text.
 * unterminated is whether it stopped within its last line.
 */
int parser_finish(struct text_parser *parser, bool unterminated);
void parser_free(struct text_parser *parser);

#endif
