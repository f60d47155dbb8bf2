// SPDX-License-Identifier: MIT
#include "read/ftrace/parser.h"

#include "base/alloc.h"
#include "read/ftrace/graph.h"
#include "read/ftrace/graph_line.h"
#include "read/ftrace/latency.h"
#include "read/ftrace/records.h"
#include "read/io/bad_lines.h"
#include "read/io/lines.h"

#define TIME_LIMIT_PROBLEM "it has times beyond the limit of 2^61 ns, about 73 years"

/* What the columns before the event last said about a thread. */
struct thread_columns {
	str_id comm;
	s32 pid;
};

/* One CPU of one instance. */
struct cpu_lines {
	u16 buffer;
	s32 cpu;
	bool started;
	s64 last_ns;
	s64 lost; /* since then; -1 for an unknown number */
};

struct text_parser {
	struct source *source;
	struct sink *sink;
	struct records *records;
	struct latency_trace *latency;
	struct graph_text *graph;
	struct map threads; /* struct thread_columns by tid */
	struct map streams; /* by buffer and CPU */
	u16 unnamed_buffer; /* that of the next event, if its line names none */

	u64 number; /* of the event being put, and its line */
	struct text text;
	struct buf comm, payload; /* unescaped */

	/* A stack trace goes on over the lines below its event, so the event waits for them. */
	struct buf stack;
	u64 stack_number;

	u64 events;
	u64 promised_events; /* by the header */
	s64 overwritten_events;
	s64 first_ns, last_ns;
	bool lacks_context, lacks_unit, exceeds_time_limit;
	struct bad_lines titles, unreadable;
	bool last_unreadable;
};

static int send_task(struct text_parser *parser, const struct event_line *line, str_id name,
		     s32 pid, enum task_rank rank)
{
	struct event event = event_of_task(line->tid, name, pid, rank);

	event.ts = line->ts;
	event.task.evidence = TASK_SAVED_SEEN;
	return sink_put(parser->sink, &event);
}

/* The comm column comes from a table of saved names, which may be stale. */
static int learn_thread(struct text_parser *parser, const struct event_line *line)
{
	struct trace *trace = parser->source->trace;
	struct thread_columns *known;
	int ret = 0;

	if (line->tid <= 0)
		return 0;
	known = map_get_or_new(&parser->threads, (u64)line->tid, 0, sizeof(*known));
	if (!text_equal(line->comm, trace_text(trace, known->comm)) &&
	    !comm_is_placeholder(line->comm)) {
		known->comm = trace_intern(trace, line->comm);
		ret = send_task(parser, line, known->comm, 0, RANK_CLAIMED);
	}
	if (!ret && line->pid && line->pid != known->pid) {
		known->pid = line->pid;
		ret = send_task(parser, line, 0, line->pid, RANK_KERNEL);
	}
	return ret;
}

static struct cpu_lines *stream_of(struct text_parser *parser, struct text buffer_name, s32 cpu)
{
	u16 buffer = buffer_name.len ? trace_buffer(parser->source->trace, buffer_name) :
				       parser->unnamed_buffer;
	struct cpu_lines *stream =
		map_get_or_new(&parser->streams, buffer, (u32)cpu, sizeof(*stream));

	parser->unnamed_buffer = 0;
	stream->buffer = buffer;
	stream->cpu = cpu;
	return stream;
}

static void note_loss(struct cpu_lines *stream, s64 count)
{
	stream->lost = add_saturating(max(stream->lost, 0), max(count, 0)) ?: -1;
}

/* A loss line has no time: the gap lies between the events of its CPU on either side. */
static int send_loss(struct text_parser *parser, struct cpu_lines *stream, s64 until_ns)
{
	struct event event = { .kind = EVENT_LOST,
			       .ts = min(stream->started ? stream->last_ns : parser->first_ns,
					 until_ns),
			       .buffer = stream->buffer,
			       .cpu = stream->cpu,
			       .tid = NO_TID };

	if (!stream->lost)
		return 0;
	event.lost.count = stream->lost;
	event.lost.until_ns = until_ns;
	stream->lost = 0;
	return sink_put(parser->sink, &event);
}

static void reject_line(struct text_parser *parser, u64 number, struct text text)
{
	bad_lines_add(&parser->unreadable, number, text_trim(text));
	parser->last_unreadable = true;
}

static struct text unescape_into(struct buf *buf, struct text text)
{
	buf->len = 0;
	ftrace_unescape(buf, text);
	return buf_text(buf);
}

static bool is_wake(struct text name)
{
	return text_take_prefix(&name, "sched_wak");
}

static bool is_signal(struct text name)
{
	return text_take_suffix(&name, "fence_signaled");
}

/* For these two it matters whether they come from an interrupt, and from the first one on. */
static void note_missing_flags(struct text_parser *parser, struct text name)
{
	parser->lacks_context = is_wake(name);
	if (parser->lacks_context || is_signal(name))
		trace_set_meta(parser->source->trace, META_NO_IRQ_FLAGS, text_of("yes"));
}

static int send_record(struct text_parser *parser, const struct event_line *line,
		       struct event *event)
{
	struct cpu_lines *stream = stream_of(parser, line->buffer, line->cpu);
	int ret;

	if (!parser->events++) {
		parser->first_ns = line->ts;
		/* The header does not say on which CPUs; they were the oldest. */
		if (parser->overwritten_events)
			note_loss(stream, parser->overwritten_events);
	}
	ret = send_loss(parser, stream, line->ts) ?: learn_thread(parser, line);
	stream->started = true;
	stream->last_ns = parser->last_ns = line->ts;
	if (!line->has_context && !parser->lacks_context)
		note_missing_flags(parser, line->name);
	parser->lacks_unit |= !line->ts_has_unit;

	event->ts = line->ts;
	event->buffer = stream->buffer;
	event->cpu = line->cpu;
	event->tid = line->tid;
	if (line->context.flags & RECORD_IN_INTERRUPT)
		event->flags = EVENT_IN_INTERRUPT;
	return ret ?: sink_put(parser->sink, event);
}

static int put_record(void *context, struct event_line *line)
{
	struct text_parser *parser = context;
	struct event event = { .kind = EVENT_RECORD };
	struct text text = parser->text;
	u64 number = parser->number;
	int ret;

	if (!time_within_limit(line->ts)) {
		parser->exceeds_time_limit = true;
		reject_line(parser, number, text);
		return 0;
	}
	if (line->escaped) {
		line->comm = unescape_into(&parser->comm, line->comm);
		line->payload = unescape_into(&parser->payload, line->payload);
	}
	ret = latency_take_line(parser->latency, line);
	if (ret < 0)
		return ret;
	ret = records_make(parser->records, line, &event.record);
	if (ret == -E2BIG)
		return error_set(parser->source->err, ret,
				 "line %llu is beyond the limit of %d types of event", number,
				 RECORD_TYPES_MAX);
	if (!ret)
		return send_record(parser, line, &event);
	reject_line(parser, number, text);
	return 0;
}

static int put_event(struct text_parser *parser, u64 number, struct text text,
		     struct event_line *line)
{
	parser->number = number;
	parser->text = text;
	return graph_take_line(parser->graph, line);
}

static int flush_stack(struct text_parser *parser)
{
	struct text text = buf_text(&parser->stack);
	struct event_line line;

	parser->stack.len = 0;
	if (!event_line_parse(text, &line))
		return 0;
	return put_event(parser, parser->stack_number, text, &line);
}

static bool continue_stack(struct text_parser *parser, struct text text)
{
	struct text frame = text_trim(text);

	if (!text_take_prefix(&frame, "=>") || parser->stack.len + text.len >= LIMIT_TEXT_BYTES)
		return false;
	buf_put_byte(&parser->stack, '\n');
	buf_put_text(&parser->stack, text);
	return true;
}

/* Skips to the "KEPT/WRITTEN" that both forms of the header have. */
static bool take_counts_label(struct text *text)
{
	if (!text_take_prefix(text, "# latency: "))
		return text_take_prefix(text, "# entries-in-buffer/entries-written: ");
	text_take_until(text, '#');
	return true;
}

static void read_header_line(struct text_parser *parser, struct text text)
{
	u64 kept, written;

	latency_read_header(parser->latency, text);
	if (text_take_prefix(&text, "# " FTRACE_CLOCK_LABEL)) {
		trace_set_meta(parser->source->trace, META_CLOCK, text_trim(text));
	} else if (take_counts_label(&text) && text_take_u64(&text, &kept) &&
		   text_take_prefix(&text, "/") && text_take_u64(&text, &written)) {
		parser->promised_events = kept;
		if (written > kept && written <= S64_MAX)
			parser->overwritten_events = (s64)(written - kept);
	}
}

/* Above the data, only what has the end of a timestamp in it can be a damaged event. */
static bool is_title(const struct text_parser *parser, struct text text)
{
	if (parser->events)
		return false;
	while (text.len) {
		u64 fraction;

		text_take_until(&text, '.');
		if (text_take_u64(&text, &fraction) && text_take_prefix(&text, ": "))
			return false;
	}
	return true;
}

static void put_loss(struct text_parser *parser, const struct loss_line *loss)
{
	struct cpu_lines *stream = stream_of(parser, loss->buffer, loss->cpu);

	note_loss(stream, loss->count);
	if (loss->takes_prefix)
		parser->unnamed_buffer = stream->buffer;
}

static void put_other_line(struct text_parser *parser, u64 number, struct text text)
{
	struct loss_line loss;

	if (graph_take_other_line(parser->graph, text))
		return;
	if (loss_line_parse(text, &loss))
		put_loss(parser, &loss);
	else if (line_is_chatter(text))
		read_header_line(parser, text_trim(text));
	else if (is_title(parser, text))
		bad_lines_add(&parser->titles, number, text);
	else
		reject_line(parser, number, text);
}

/* A comment may quote an event, and a comm may start with the sign. */
static bool is_comment(struct text text)
{
	return text_take_prefix(&text, "# ");
}

int parser_put_line(struct text_parser *parser, u64 number, struct text text)
{
	struct event_line line;

	parser->last_unreadable = false;
	if (parser->stack.len) {
		int ret;

		if (!text.len || continue_stack(parser, text))
			return 0;
		ret = flush_stack(parser);
		if (ret)
			return ret;
	}
	if (is_comment(text) || !(graph_line_parse(text, &line) || event_line_parse(text, &line)) ||
	    (line.is_lone_function && !latency_is_evident(parser->latency))) {
		put_other_line(parser, number, text);
		return 0;
	}
	if (!text_is(line.name, "kernel_stack") && !text_is(line.name, "user_stack"))
		return put_event(parser, number, text, &line);
	buf_put_text(&parser->stack, text);
	parser->stack_number = number;
	return 0;
}

static int flush_losses(struct text_parser *parser)
{
	map_for_each(slot, &parser->streams) {
		int ret = send_loss(parser, slot->value, parser->last_ns);

		if (ret)
			return ret;
	}
	return 0;
}

static int fail_without_events(struct text_parser *parser)
{
	const struct bad_lines *bad =
		parser->unreadable.count ? &parser->unreadable : &parser->titles;
	struct error *err = parser->source->err;

	if (parser->exceeds_time_limit)
		return error_set(err, -ERANGE, TIME_LIMIT_PROBLEM);
	if (!bad->count) {
		error_describe(err, -ENODATA, "it is ftrace text with no events");
		return error_hint(err, "was tracing_on set, and any event enabled?");
	}
	error_describe(err, -EINVAL, "no line is an ftrace event; line %llu is \"%s\"",
		       bad->first_number, bad->first);
	return error_hint(
		err,
		"set the options context-info, noraw and noverbose; for function_graph, also funcgraph-cpu and funcgraph-duration");
}

static void report_flaws(struct text_parser *parser, bool unterminated)
{
	struct source *source = parser->source;
	bool is_short = parser->events + parser->unreadable.count < parser->promised_events;

	bad_lines_report(&parser->unreadable, source);
	graph_finish(parser->graph);
	if (parser->exceeds_time_limit)
		trace_warn(source->trace, "%s: " TIME_LIMIT_PROBLEM, source->input->name);
	if (unterminated && (is_short || parser->last_unreadable))
		source_damaged(source, "it ends in the middle of a line");
	else if (is_short)
		trace_warn(source->trace, "%s: its header counts %llu events, but it holds %llu",
			   source->input->name, parser->promised_events, parser->events);
	if (is_short)
		trace_set_meta(source->trace, META_LACKS_EVENTS, text_of("yes"));
	bad_lines_note_titles(&parser->titles, source);
	if (parser->lacks_unit)
		trace_warn(
			source->trace,
			"%s: its trace clock has no unit of time; each tick is shown as a nanosecond",
			source->input->name);
	if (parser->lacks_context)
		trace_note(
			source->trace,
			"this text has no interrupt flags, so it cannot tell whether a thread or an interrupt woke another; the trace.dat has them, as does \"trace-cmd report -l\"");
}

int parser_finish(struct text_parser *parser, bool unterminated)
{
	int ret = flush_stack(parser);

	if (!ret)
		ret = parser->events ? flush_losses(parser) : fail_without_events(parser);
	if (!ret)
		ret = latency_finish(parser->latency);
	if (!ret)
		report_flaws(parser, unterminated);
	return ret;
}

void parser_free(struct text_parser *parser)
{
	latency_free(parser->latency);
	graph_free(parser->graph);
	map_release(&parser->threads, free);
	map_release(&parser->streams, free);
	buf_release(&parser->comm);
	buf_release(&parser->payload);
	buf_release(&parser->stack);
	free(parser);
}

struct text_parser *parser_new(struct source *source)
{
	const struct text_file *file = source->state;
	struct text_parser *parser = xnew(struct text_parser);

	parser->source = source;
	parser->sink = source->sink;
	parser->records = file->records;
	parser->latency = latency_new(source);
	parser->graph = graph_new(source, put_record, parser);
	return parser;
}

int parser_open_source(struct source *source)
{
	struct text_file *file = source->state = xnew(struct text_file);

	file->records = records_new(source->trace);
	file->cr_only = input_is_cr_only(source->input);
	return 0;
}

void parser_close_source(struct source *source)
{
	struct text_file *file = source->state;

	records_free(file->records);
	free(file);
}
