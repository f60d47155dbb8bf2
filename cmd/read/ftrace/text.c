// SPDX-License-Identifier: MIT
/* A file of ftrace text: the kernel's trace or trace_pipe, trace-cmd's report, or atrace's. */
#include "read/ftrace/line.h"
#include "read/ftrace/parser.h"
#include "read/io/lines.h"

struct text_pass {
	struct text_parser *parser;
	struct lines lines;
};

static enum reader_match text_match(struct text head)
{
	return looks_like_ftrace(head) ? MATCH_LIKELY : MATCH_NONE;
}

static void text_start(struct source *source)
{
	const struct text_file *file = source->state;
	struct text_pass *pass = source->pass;

	pass->parser = parser_new(source);
	pass->lines = (struct lines){ .input = source->input, .cr_only = file->cr_only };
}

static int text_step(struct source *source)
{
	struct text_pass *pass = source->pass;

	for (int i = 0; i < STEP_RECORDS; i++) {
		struct text line;
		int ret = lines_next(&pass->lines, &line, source->err);

		if (ret <= 0)
			return ret ?: parser_finish(pass->parser, pass->lines.unterminated);
		ret = parser_put_line(pass->parser, pass->lines.number, line);
		if (ret < 0)
			return ret;
	}
	return 1;
}

static void text_stop(struct source *source)
{
	struct text_pass *pass = source->pass;

	parser_free(pass->parser);
	lines_release(&pass->lines);
}

const struct reader ftrace_text_reader = {
	.name = "ftrace-text",
	.match = text_match,
	.open = parser_open_source,
	.pass_size = sizeof(struct text_pass),
	.start = text_start,
	.step = text_step,
	.stop = text_stop,
	.close = parser_close_source,
};
REGISTER(readers, ftrace_text_reader);
