// SPDX-License-Identifier: MIT
/*
 * Android's systrace pages: megabytes of viewer, then ftrace text in a script
 * element, among others that hold JSON or a list of processes. Only the ftrace
 * text is read as lines, since the rest has lines beyond any limit.
 */
#include "base/alloc.h"
#include "read/ftrace/line.h"
#include "read/ftrace/parser.h"
#include "read/io/lines.h"

#define BLOCK_BYTES (64 << 10)

#define BEGIN_COMMENT "<!-- BEGIN TRACE -->"
#define DATA_ELEMENT "<script class=\"trace-data\""
#define ELEMENT_END "</script>"
/* Pages from before 2015 have the text in a JavaScript string. */
#define DATA_STRING "var linuxPerfData = \""

/* A place in the page. */
struct systrace_cursor {
	struct source *source;
	bool cr_only;
	u64 offset;
	u64 lines_before;
	struct text block; /* the bytes from offset on, after page_load() */
	char bytes[BLOCK_BYTES];
};

static int page_load(struct systrace_cursor *page)
{
	ssize_t got = input_read(page->source->input, page->offset, page->bytes, BLOCK_BYTES,
				 page->source->err);

	page->block = (struct text){ page->bytes, (size_t)max(got, 0) };
	return (int)min(got, 0);
}

static void page_advance(struct systrace_cursor *page, size_t count)
{
	for (size_t i = 0; i < count; i++)
		page->lines_before += page->block.ptr[i] == (page->cr_only ? '\r' : '\n');
	page->offset += count;
}

/* Moves past the next occurrence of word. Returns 1, 0 at the end of the page, or -errno. */
static int page_skip_past(struct systrace_cursor *page, const char *word)
{
	for (;;) {
		int ret = page_load(page);
		const char *found = text_find(page->block, word);

		if (found) {
			page_advance(page, (size_t)(found - page->block.ptr) + strlen(word));
			return 1;
		}
		if (ret || page->block.len < BLOCK_BYTES)
			return ret;
		page_advance(page, BLOCK_BYTES - strlen(word));
	}
}

/* Removes what belongs to the page from a line of data. Returns whether it was the last. */
static bool unwrap_line(struct text *line, bool in_string)
{
	bool last = text_take_suffix(line, in_string ? "\";" : ELEMENT_END);

	if (in_string) {
		text_take_suffix(line, "\\");
		text_take_suffix(line, "\\n");
	}
	return last;
}

/* Reads from the page's place to the end of the data. Returns 1 if it has one, 0, or -errno. */
static int read_data(struct systrace_cursor *page, struct text_parser *parser, bool in_string)
{
	struct lines lines = { .input = page->source->input,
			       .offset = page->offset,
			       .cr_only = page->cr_only,
			       .number = page->lines_before };
	struct text line;
	bool last = false;
	int ret;

	while (!last && (ret = lines_next(&lines, &line, page->source->err)) > 0) {
		last = unwrap_line(&line, in_string);
		ret = parser_put_line(parser, lines.number, line);
		if (ret)
			break;
	}
	page->offset = lines_offset(&lines);
	page->lines_before = lines.number;
	lines_release(&lines);
	return ret ?: last;
}

static int read_element(struct systrace_cursor *page, struct text_parser *parser)
{
	int ret = page_skip_past(page, ">");
	const char *end;

	if (ret <= 0)
		return ret;
	ret = page_load(page);
	if (ret)
		return ret;
	end = text_find(page->block, ELEMENT_END);
	if (end)
		page->block = text_before(page->block, end);
	return looks_like_ftrace(page->block) ? read_data(page, parser, false) : 1;
}

/* Returns 1 if all the data was whole, 0 if the page ends within it, or -errno. */
static int read_page(struct systrace_cursor *page, struct text_parser *parser)
{
	/*
	 * The viewer's own scripts mention the elements, so start below them where that is marked.
	 */
	int ret = page_skip_past(page, BEGIN_COMMENT);
	u64 start = ret ? page->offset : 0, lines_before = ret ? page->lines_before : 0;

	if (ret < 0)
		return ret;
	page->offset = start;
	page->lines_before = lines_before;
	ret = page_skip_past(page, DATA_STRING);
	if (ret)
		return ret < 0 ? ret : read_data(page, parser, true);

	page->offset = start;
	page->lines_before = lines_before;
	while ((ret = page_skip_past(page, DATA_ELEMENT)) > 0) {
		ret = read_element(page, parser);
		if (ret <= 0)
			return ret;
	}
	return ret ?: 1;
}

static int systrace_read(struct source *source, struct sink *sink)
{
	struct text_parser *parser = parser_new(source, sink);
	struct systrace_cursor *page = xnew(struct systrace_cursor);
	int ret;

	page->source = source;
	page->cr_only = input_is_cr_only(source->input);
	ret = read_page(page, parser);
	free(page);
	if (!ret)
		source_damaged(source, "the page ends within its trace");
	return parser_finish(parser, min(ret, 0), false);
}

static enum reader_match systrace_match(struct text head)
{
	static const char *const signs[] = { BEGIN_COMMENT, DATA_ELEMENT, DATA_STRING,
					     "<title>Android System Trace" };

	if (!text_find(head, "<html") && !text_find(head, "<!DOCTYPE"))
		return MATCH_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (text_find(head, signs[i]) && !looks_like_ftrace(head))
			return MATCH_LIKELY;
	}
	return MATCH_NONE;
}

static const struct reader systrace_reader = {
	.name = "systrace",
	.match = systrace_match,
	.open = parser_open_source,
	.read = systrace_read,
	.close = parser_close_source,
};
REGISTER(readers, systrace_reader);
