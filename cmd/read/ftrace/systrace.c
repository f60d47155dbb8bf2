// SPDX-License-Identifier: MIT
/*
 * Android's systrace pages: megabytes of viewer, then ftrace text in a script
 * element, among others that hold JSON or a list of processes. Only the ftrace
 * text is read as lines, since the rest has lines beyond any limit.
 */
#include "read/ftrace/line.h"
#include "read/ftrace/parser.h"
#include "read/io/lines.h"

#define BLOCK_BYTES (64 << 10)

#define BEGIN_COMMENT "<!-- BEGIN TRACE -->"
#define DATA_ELEMENT "<script class=\"trace-data\""
#define ELEMENT_END "</script>"
/* Pages from before 2015 have the text in a JavaScript string. */
#define DATA_STRING "var linuxPerfData = \""

/* A place in the page, while looking for data. */
struct systrace_cursor {
	struct source *source;
	bool cr_only;
	u64 offset;
	u64 lines_before;
	struct text block; /* the bytes from offset on, after page_load() */
	char bytes[BLOCK_BYTES];
};

enum systrace_place { AT_TOP, IN_STRING, IN_ELEMENT, AFTER_ELEMENT, AFTER_DATA, CUT_SHORT };

struct systrace_pass {
	struct text_parser *parser;
	struct lines lines; /* how far the page has been read */
	enum systrace_place place;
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

/* These four return the place that they reach, or -errno. */
static int read_data(struct systrace_pass *pass, struct error *err)
{
	bool in_string = pass->place == IN_STRING;

	for (int i = 0; i < STEP_RECORDS; i++) {
		struct text line;
		int ret = lines_next(&pass->lines, &line, err);
		bool last;

		if (ret <= 0)
			return ret ?: CUT_SHORT;
		last = unwrap_line(&line, in_string);
		ret = parser_put_line(pass->parser, pass->lines.number, line);
		if (ret < 0)
			return ret;
		if (last)
			return in_string ? AFTER_DATA : AFTER_ELEMENT;
	}
	return (int)pass->place;
}

static int find_element(struct systrace_cursor *page)
{
	const char *end;
	int ret = page_skip_past(page, DATA_ELEMENT);

	if (ret <= 0)
		return ret ?: AFTER_DATA;
	ret = page_skip_past(page, ">");
	if (ret <= 0)
		return ret ?: CUT_SHORT;
	ret = page_load(page);
	if (ret < 0)
		return ret;
	end = text_find(page->block, ELEMENT_END);
	if (end)
		page->block = text_before(page->block, end);
	return looks_like_ftrace(page->block) ? IN_ELEMENT : AFTER_ELEMENT;
}

static int find_first_data(struct systrace_cursor *page)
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
		return ret < 0 ? ret : IN_STRING;

	page->offset = start;
	page->lines_before = lines_before;
	return find_element(page);
}

static int skip_to_data(struct systrace_pass *pass, struct source *source)
{
	const struct text_file *file = source->state;
	struct systrace_cursor page = { source, file->cr_only, lines_offset(&pass->lines),
					pass->lines.number };
	int place = pass->place == AT_TOP ? find_first_data(&page) : find_element(&page);

	lines_release(&pass->lines);
	pass->lines = (struct lines){ .input = source->input,
				      .offset = page.offset,
				      .cr_only = page.cr_only,
				      .number = page.lines_before };
	return place;
}

static void systrace_start(struct source *source)
{
	struct systrace_pass *pass = source->pass;

	pass->parser = parser_new(source);
}

static int systrace_step(struct source *source)
{
	struct systrace_pass *pass = source->pass;
	bool in_data = pass->place == IN_STRING || pass->place == IN_ELEMENT;
	int place = in_data ? read_data(pass, source->err) : skip_to_data(pass, source);

	if (place < 0)
		return place;
	pass->place = (enum systrace_place)place;
	if (place == CUT_SHORT)
		source_damaged(source, "the page ends within its trace");
	return place == CUT_SHORT || place == AFTER_DATA ? parser_finish(pass->parser, false) : 1;
}

static void systrace_stop(struct source *source)
{
	struct systrace_pass *pass = source->pass;

	parser_free(pass->parser);
	lines_release(&pass->lines);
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
	.pass_size = sizeof(struct systrace_pass),
	.start = systrace_start,
	.step = systrace_step,
	.stop = systrace_stop,
	.close = parser_close_source,
};
REGISTER(readers, systrace_reader);
