// SPDX-License-Identifier: MIT
/* A file of ftrace text: the kernel's trace or trace_pipe, trace-cmd's report, or atrace's. */
#include "read/ftrace/line.h"
#include "read/ftrace/parser.h"
#include "read/io/lines.h"

static enum reader_match text_match(struct text head)
{
	return looks_like_ftrace(head) ? MATCH_LIKELY : MATCH_NONE;
}

static int text_read(struct source *source, struct sink *sink)
{
	struct text_parser *parser = parser_new(source, sink);
	struct lines lines = { .input = source->input, .cr_only = input_is_cr_only(source->input) };
	struct text line;
	int ret;

	while ((ret = lines_next(&lines, &line, source->err)) > 0) {
		ret = parser_put_line(parser, lines.number, line);
		if (ret)
			break;
	}
	ret = parser_finish(parser, ret, lines.unterminated);
	lines_release(&lines);
	return ret;
}

static const struct reader ftrace_text_reader = {
	.name = "ftrace-text",
	.match = text_match,
	.open = parser_open_source,
	.read = text_read,
	.close = parser_close_source,
};
REGISTER(readers, ftrace_text_reader);
