// SPDX-License-Identifier: MIT
#include "read/reader.h"

#include "base/alloc.h"
#include "read/foreign.h"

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
	trace_will_change(source->trace);
	source->trace->truncated = true;
	trace_warn(source->trace, "%s: %s", source->input->name, buf_string(&cause));
	buf_release(&cause);
}

static int describe_unknown(const struct input *input, struct error *err)
{
	const struct foreign_format *foreign = foreign_find(input->head);
	struct buf names = { 0 };

	if (input->truncated)
		return error_set(err, -EINVAL, "the compressed file is cut short or damaged");
	if (!input->head.len)
		return error_set(err, -EINVAL, "the file is empty");
	if (foreign)
		return foreign_refuse(foreign, err);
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
