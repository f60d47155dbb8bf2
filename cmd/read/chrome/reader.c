// SPDX-License-Identifier: MIT
/* Chrome's trace event format, and the kernel's text that such a file may carry. */
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "read/chrome/records.h"

/* systemTraceEvents, unescaped into a temporary file, as an input of its own. */
struct system_trace {
	struct input input;
	struct source source;
	const struct reader *reader; /* NULL if there is no such text that we can read */
	bool examined; /* the first pass is over */
};

struct chrome_pass {
	struct chrome_handler handler;
	struct chrome_records records;
	struct system_trace *system;
};

static bool contains(struct text text, const char *string)
{
	return memmem(text.ptr, text.len, string, strlen(string)) != NULL;
}

static enum reader_match chrome_match(struct text head)
{
	ssize_t start = chrome_find_start(head);

	if (start < 0)
		return MATCH_NONE;
	/* Certain, lest the kernel's text inside it be taken for the whole. */
	if (contains(head, "\"traceEvents\"") || contains(head, "\"systemTraceEvents\"") ||
	    contains(head, "\"ph\""))
		return MATCH_CERTAIN;
	head = text_trim(head);
	return text_is(head, "[") || text_is(head, "[]") ? MATCH_LIKELY : MATCH_NONE;
}

static int take_record(struct chrome_handler *handler, const struct chrome_record *record)
{
	return chrome_records_put(&container_of(handler, struct chrome_pass, handler)->records,
				  record);
}

static int take_cost_column(struct chrome_handler *handler, struct text name, struct text origin)
{
	struct source *source = container_of(handler, struct chrome_pass, handler)->records.source;
	struct cost_column column = { .name = trace_intern(source->trace, name) };

	while (column.source < COST_DERIVED && !text_is(origin, cost_source_name(column.source)))
		column.source++;
	if (column.source != COST_DERIVED && cost_column_add(source->trace, &column) < 0)
		return error_set(source->err, -E2BIG, "it has more than %d cost columns",
				 COST_COLUMNS_MAX);
	return 0;
}

static int take_system_text(struct chrome_handler *handler, struct text piece)
{
	struct system_trace *system = container_of(handler, struct chrome_pass, handler)->system;
	struct input *input = &system->input;
	int ret;

	if (system->examined || !piece.len)
		return 0;
	if (input->fd < 0)
		input->fd = scratch_open(system->source.err);
	if (input->fd < 0)
		return input->fd;
	ret = pwrite(input->fd, piece.ptr, piece.len, (off_t)input->size) == (ssize_t)piece.len ?
		      0 :
		      error_errno(system->source.err, "cannot write to a temporary file");
	input->size += piece.len;
	return ret;
}

static int system_trace_open(struct system_trace *system)
{
	struct input *input = &system->input;
	struct error unknown;
	char *head;
	ssize_t got;

	system->examined = true;
	if (!input->size)
		return 0;
	head = xcalloc(INPUT_HEAD_BYTES + 1, 1);
	input->head.ptr = head;
	got = input_read(input, 0, head, INPUT_HEAD_BYTES, system->source.err);
	if (got < 0)
		return (int)got;
	input->head.len = (size_t)got;

	/* JSON within JSON could go on for ever. */
	if (chrome_match(input->head) == MATCH_NONE)
		system->reader = reader_find(input, &unknown);
	if (!system->reader)
		trace_warn(system->source.trace,
			   "%s: its systemTraceEvents are not ftrace text, and are left out",
			   input->name);
	return system->reader && system->reader->open ? system->reader->open(&system->source) : 0;
}

static int chrome_open(struct source *source)
{
	struct system_trace *system = xnew(struct system_trace);

	system->input = (struct input){ .name = source->input->name, .fd = -1 };
	system->source = (struct source){ &system->input, source->trace, source->err };
	source->state = system;
	if (source->input->live)
		return error_set(source->err, -ENOTSUP, "Chrome JSON cannot be followed live");
	return 0;
}

static int chrome_read(struct source *source, struct sink *sink)
{
	struct system_trace *system = source->state;
	struct chrome_pass pass = {
		.handler = { take_record, take_cost_column, take_system_text },
		.records = { .source = source, .sink = sink, .tasks.trace = source->trace },
		.system = system,
	};
	int ret;

	if (!system->examined)
		system->input.size = 0;
	ret = chrome_parse(source, &pass.handler);
	if (ret >= 0)
		ret = chrome_records_finish(&pass.records);
	chrome_records_release(&pass.records);
	if (ret >= 0 && !system->examined)
		ret = system_trace_open(system);
	return ret >= 0 && system->reader ? system->reader->read(&system->source, sink) : ret;
}

static void chrome_close(struct source *source)
{
	struct system_trace *system = source->state;

	if (system->reader && system->reader->close)
		system->reader->close(&system->source);
	input_close(&system->input);
	free(system);
}

static const struct reader chrome_reader = {
	.name = "chrome-json",
	.match = chrome_match,
	.open = chrome_open,
	.read = chrome_read,
	.close = chrome_close,
};
REGISTER(readers, chrome_reader);
