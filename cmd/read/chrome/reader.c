// SPDX-License-Identifier: MIT
/* Chrome's trace event format, and the kernel's text that such a file may carry. */
#include "base/alloc.h"
#include "read/chrome/records.h"

/* systemTraceEvents, unescaped into a temporary file, as an input of its own. */
struct system_trace {
	struct input input;
	struct source source;
	const struct reader *reader; /* NULL if there is no such text that we can read */
};

struct chrome_reader {
	struct system_trace system;
	u64 start; /* of the JSON */
	bool pair_edges, match_names;
};

struct chrome_pass {
	struct chrome_handler handler;
	struct json_parser *parser;
	struct chrome_records records;
	struct system_trace *system; /* to be filled; NULL after the first pass */
};

static enum reader_match chrome_match(struct text head)
{
	ssize_t start = chrome_find_start(head);

	if (start < 0)
		return MATCH_NONE;
	/* Certain, lest the kernel's text inside it be taken for the whole. */
	if (text_find(head, "\"traceEvents\"") || text_find(head, "\"systemTraceEvents\"") ||
	    text_find(head, "\"ph\""))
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
	int measured = cost_source_find(origin);

	if (measured < 0)
		return 0;
	column.source = measured;
	if (cost_column_add(source->trace, &column) < 0)
		return error_set(source->err, -E2BIG, "it has more than %d cost columns",
				 COST_COLUMNS_MAX);
	return 0;
}

static int take_system_text(struct chrome_handler *handler, struct text piece)
{
	struct system_trace *system = container_of(handler, struct chrome_pass, handler)->system;

	if (!system || !piece.len)
		return 0;
	return input_append(&system->input, piece.ptr, piece.len, system->source.err);
}

static int system_trace_open(struct system_trace *system)
{
	struct input *input = &system->input;
	struct error unknown;

	if (!input->size)
		return 0;

	/* JSON within JSON could go on for ever. */
	if (chrome_match(input->head) == MATCH_NONE)
		system->reader = reader_find(input, &unknown);
	if (!system->reader)
		trace_warn(system->source.trace,
			   "%s: its systemTraceEvents are not ftrace text, and are left out",
			   input->name);
	return system->reader && system->reader->open ? system->reader->open(&system->source) : 0;
}

static void json_start(struct chrome_pass *pass, struct source *source, struct sink *sink)
{
	const struct chrome_reader *chrome = source->state;

	pass->handler = (struct chrome_handler){ take_record, take_cost_column, take_system_text };
	pass->parser = chrome_parser_new(source, chrome->start, &pass->handler);
	pass->records.source = source;
	pass->records.sink = sink;
	pass->records.tasks.trace = source->trace;
}

static int json_step(struct chrome_pass *pass)
{
	return chrome_parser_step(pass->parser) ?: chrome_records_finish(&pass->records);
}

static void json_stop(struct chrome_pass *pass)
{
	chrome_parser_free(pass->parser);
	chrome_records_release(&pass->records);
}

static int discard(struct sink *sink, const struct event *event)
{
	return 0;
}

static int chrome_open(struct source *source)
{
	struct chrome_reader *chrome = xnew(struct chrome_reader);
	struct chrome_pass pass = { .system = &chrome->system };
	struct sink nowhere = { discard };
	int ret;

	chrome->system.input = input_inside(source->input);
	chrome->system.source =
		(struct source){ &chrome->system.input, source->trace, source->err };
	source->state = chrome;
	if (source->input->live)
		return error_set(source->err, -ENOTSUP, "Chrome JSON cannot be followed live");
	chrome->start = chrome_skip_preamble(source);
	json_start(&pass, source, &nowhere);
	do
		ret = json_step(&pass);
	while (ret > 0);
	json_stop(&pass);
	chrome->pair_edges = pass.records.has_complete && !pass.records.cannot_pair;
	chrome->match_names = pass.records.is_unbalanced && pass.records.repeats_names;
	if (ret >= 0)
		ret = system_trace_open(&chrome->system);
	input_drop_head(&chrome->system.input);
	return ret;
}

static void chrome_start(struct source *source)
{
	const struct chrome_reader *chrome = source->state;
	struct chrome_pass *pass = source->pass;

	pass->records.pair_edges = chrome->pair_edges;
	pass->records.match_names = chrome->match_names;
	pass->records.has_kernel_events = chrome->system.reader;
	json_start(pass, source, source->sink);
}

/* The JSON comes first, and then the kernel's text. */
static int chrome_step(struct source *source)
{
	struct chrome_reader *chrome = source->state;
	struct system_trace *system = &chrome->system;
	int ret;

	if (system->source.pass)
		return system->reader->step(&system->source);
	ret = json_step(source->pass);
	if (ret || !system->reader)
		return ret;
	reader_start(system->reader, &system->source, source->sink);
	return 1;
}

static void chrome_stop(struct source *source)
{
	struct chrome_reader *chrome = source->state;

	json_stop(source->pass);
	reader_stop(chrome->system.reader, &chrome->system.source);
}

static void chrome_close(struct source *source)
{
	struct chrome_reader *chrome = source->state;
	struct system_trace *system = &chrome->system;

	if (system->reader && system->reader->close)
		system->reader->close(&system->source);
	input_close(&system->input);
	free(chrome);
}

static const struct reader chrome_reader = {
	.name = "chrome-json",
	.match = chrome_match,
	.open = chrome_open,
	.pass_size = sizeof(struct chrome_pass),
	.start = chrome_start,
	.step = chrome_step,
	.stop = chrome_stop,
	.close = chrome_close,
};
REGISTER(readers, chrome_reader);
