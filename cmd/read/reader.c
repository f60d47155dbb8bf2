// SPDX-License-Identifier: MIT
#include "read/reader.h"

#include "base/alloc.h"

/* Files that people may well try, and what to do with them instead. */
static const struct {
	const char *magic, *what, *hint;
} foreign_formats[] = {
	{ "\177ELF", "a program", "to trace it, run: tracemark record -- PROGRAM" },
	{ "7z\274\257", "a 7-Zip archive", "unpack it first" },
	{ "Rar!", "a RAR archive", "unpack it first" },
	{ "\377\376", "UTF-16 text", "convert it first: iconv -f UTF-16 -t UTF-8" },
	{ "\376\377", "UTF-16 text", "convert it first: iconv -f UTF-16 -t UTF-8" },
};

void reader_start(const struct reader *reader, struct source *source, struct sink *sink)
{
	source->sink = sink;
	source->pass = xcalloc(1, reader->pass_size);
	reader->start(source);
}

void reader_stop(const struct reader *reader, struct source *source)
{
	if (!source->pass)
		return;
	reader->stop(source);
	free(source->pass);
	source->pass = NULL;
}

void source_damaged(struct source *source, const char *format, ...)
{
	struct buf cause = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&cause, format, args);
	va_end(args);
	source->trace->truncated = true;
	trace_warn(source->trace, "%s: %s", source->input->name, buf_string(&cause));
	buf_release(&cause);
}

static int describe_unknown(const struct input *input, struct error *err)
{
	struct buf names = { 0 };

	if (input->truncated)
		return error_set(err, -EINVAL, "the compressed file is cut short or damaged");
	if (!input->head.len)
		return error_set(err, -EINVAL, "the file is empty");
	for (size_t i = 0; i < ARRAY_SIZE(foreign_formats); i++) {
		struct text head = input->head;

		if (!text_take_prefix(&head, foreign_formats[i].magic))
			continue;
		error_describe(err, -EINVAL, "not a trace that tracemark reads: it is %s",
			       foreign_formats[i].what);
		return error_hint(err, "%s", foreign_formats[i].hint);
	}
	registry_for_each(row, readers)
		buf_put_listed(&names, (*row)->name);
	error_describe(err, -EINVAL, "not a trace that tracemark reads: the format is unknown%s",
		       input->head.len < 64 ? ", or the file is cut short" : "");
	error_hint(err, "the formats it knows are %s", buf_string(&names));
	buf_release(&names);
	return error_code(err);
}

static const struct reader *best_reader(struct text head)
{
	enum reader_match best = MATCH_NONE;
	const struct reader *found = NULL;

	registry_for_each(row, readers) {
		enum reader_match match = (*row)->match(head);

		if (match > best) {
			best = match;
			found = *row;
		}
		if (best == MATCH_CERTAIN)
			break;
	}
	return found;
}

bool reader_recognises(struct text head)
{
	return best_reader(head);
}

const struct reader *reader_find(const struct input *input, struct error *err)
{
	const struct reader *found = best_reader(input->head);

	if (!found)
		describe_unknown(input, err);
	return found;
}
