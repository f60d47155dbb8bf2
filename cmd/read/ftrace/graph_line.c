// SPDX-License-Identifier: MIT
/*
 *   10.732875 |   1)     sh-144     |  ...1. | + 40.000 us   |    vfs_read();
 *
 * The time, the task and the flags are optional. trace-cmd prints its usual header, and then the
 * last two columns.
 */
#include "read/ftrace/graph_line.h"

#include <ctype.h>

#include "format/ftrace_line.h"

#define INDENT_COLUMNS 2

/* Removes a column with its bar. It changes nothing if there is no bar. */
static bool take_column(struct text *text, struct text *column)
{
	if (!text_find(*text, "|"))
		return false;
	*column = text_trim(text_take_until(text, '|'));
	return true;
}

/* "+ 40.000 us", in which the sign only says how long that is. */
static bool parse_microseconds(struct text text, s64 *ns)
{
	if (text.len && *text.ptr && strchr("+!#*@$", *text.ptr))
		text_skip(&text, 1);
	text = text_trim(text);
	return text_take_decimal(&text, NSEC_PER_USEC, ns) && text_is(text, " us") && *ns >= 0 &&
	       time_within_limit(*ns);
}

static bool take_duration(struct text *text, s64 *ns)
{
	struct text column;

	*ns = TIME_UNKNOWN;
	return take_column(text, &column) && (!column.len || parse_microseconds(column, ns));
}

/* Seconds, or with a latency tracer the microseconds since its start. */
static void take_time(struct text *text, s64 *ts)
{
	struct text rest = *text, column;

	if (take_column(&rest, &column) &&
	    (parse_microseconds(column, ts) ||
	     (text_take_decimal(&column, NSEC_PER_SEC, ts) && !column.len && *ts >= 0)))
		*text = rest;
	else
		*ts = TIME_UNKNOWN;
}

static bool take_cpu(struct text *text, s32 *cpu)
{
	text_skip_all(text, ' ');
	return text_take_id(text, cpu) && text_take_prefix(text, ")");
}

static bool parse_task(struct text text, struct graph_task *task)
{
	const char *dash = text.len ? memrchr(text.ptr, '-', text.len) : NULL;

	if (!dash)
		return false;
	task->comm = text_before(text, dash);
	text_skip(&text, task->comm.len + 1);
	return text_take_id(&text, &task->tid) && !text.len;
}

/* Leaves the duration and what follows it. */
static bool take_leading_columns(struct text *text, struct event_line *line)
{
	struct text rest, column;
	struct graph_task task;
	s64 duration_ns;

	*line = (struct event_line){ .lacks_task = true,
				     .ts_has_unit = true,
				     .comm_may_be_cut = true };
	/* Every line of any text comes by here, and hardly another starts with a digit. */
	text_skip_all(text, ' ');
	if (!text->len || !isdigit((u8)*text->ptr))
		return false;
	take_time(text, &line->ts);
	if (!take_cpu(text, &line->cpu))
		return false;
	rest = *text;
	if (take_column(&rest, &column) && parse_task(column, &task)) {
		line->comm = task.comm;
		line->tid = task.tid;
		line->lacks_task = false;
		*text = rest;
	}
	rest = *text;
	if (take_column(&rest, &column) && !parse_microseconds(column, &duration_ns) &&
	    record_context_parse(column, &line->context)) {
		line->has_context = true;
		*text = rest;
	}
	return true;
}

/* The tracer prints a marker without a name, so only its looks tell it from "NAME: FIELDS". */
static bool is_event(struct text comment)
{
	struct text name = text_take_name(&comment);

	if (!name.len || !islower((u8)*name.ptr) || text_is(name, "trace_event_clock_sync"))
		return false;
	if (text_take_prefix(&comment, ": "))
		return text_find(name, "_") || text_find(comment, "=");
	return text_take_prefix(&name, "sys_");
}

static bool parse_comment(struct text text, struct event_line *line)
{
	text_take_suffix(&text, " */");
	if (is_event(text))
		return event_body_parse(text, line);
	line->name = text_of(MARKER_EVENT);
	line->payload = text;
	return true;
}

bool graph_line_parse(struct text text, struct event_line *line)
{
	struct graph_call call;
	s64 duration_ns;

	if (!take_leading_columns(&text, line))
		return false;
	line->name = text_of(GRAPH_ENTRY_EVENT);
	line->payload = text;
	if (!take_duration(&text, &duration_ns))
		return false;
	text = text_trim(text);
	if (text_take_prefix(&text, "/* "))
		return parse_comment(text, line);
	return graph_call_parse(line->payload, &call);
}

/* Options add a module, arguments, a return value or the caller, all after the name. */
static struct text take_function(struct text *text)
{
	struct text name = { text->ptr, 0 };

	while (name.len < text->len && !strchr("( ", text->ptr[name.len]))
		name.len++;
	text_skip(text, name.len);
	return name;
}

/* "--> vfs_read (0)", as the events' own formats print them. */
static bool parse_arrow(struct text text, struct graph_call *call)
{
	call->enters = text_take_prefix(&text, "--> ");
	call->exits = !call->enters && text_take_prefix(&text, "<-- ");
	if (!call->enters && !call->exits)
		return false;
	call->function = take_function(&text);
	text_take_until(&text, '(');
	return text_take_id(&text, &call->depth);
}

bool graph_call_parse(struct text text, struct graph_call *call)
{
	size_t indented_len;

	*call = (struct graph_call){ .duration_ns = TIME_UNKNOWN };
	if (parse_arrow(text_trim(text), call))
		return true;
	if (!take_duration(&text, &call->duration_ns))
		return false;
	indented_len = text.len;
	text_skip_all(&text, ' ');
	call->depth = (s32)(max((indented_len - text.len) / INDENT_COLUMNS, 1) - 1);
	if (text_take_prefix(&text, "}")) {
		call->exits = true;
		if (text_take_prefix(&text, " /* ") && !text_take_prefix(&text, "="))
			call->function = take_function(&text);
		return true;
	}
	call->function = take_function(&text);
	call->exits = text_find(text, ");");
	call->enters = call->exits || text_find(text, ") {");
	return call->enters && call->function.len &&
	       (!call->exits || call->duration_ns != TIME_UNKNOWN);
}

bool graph_switch_parse(struct text text, struct graph_switch *change)
{
	const char *arrow = text_find(text, " => ");
	struct text prev;

	if (!arrow || text_find(text, "|"))
		return false;
	prev = text_before(text, arrow);
	text_skip(&text, prev.len + strlen(" => "));
	return take_cpu(&prev, &change->cpu) && parse_task(text_trim(prev), &change->prev) &&
	       parse_task(text_trim(text), &change->next);
}

bool graph_line_is_ornament(struct text text)
{
	text = text_trim(text);
	if (text_take_prefix(&text, "----------")) {
		text_skip_all(&text, '-');
		return !text.len;
	}
	return text_take_suffix(&text, "==========> |") || text_take_suffix(&text, "<========== |");
}
