// SPDX-License-Identifier: MIT
/*
 *   kernel      comm-15 (   15) [000] d..2. 2.884802: name: payload
 *   trace-cmd   instance:    comm-15 [000]  2.884802: (+316) name:     payload
 *   latency     comm-15    0d..2.  2.884802: name: payload
 *
 * The tgid, the flags, the instance and the difference are optional. A comm may
 * hold anything, so it ends at the first dash that the rest of a header follows.
 */
#include "read/ftrace/line.h"

#include <ctype.h>

#include "format/ftrace_line.h"
#include "read/io/lines.h"
#include "trace/event.h"

/* An instance's name and a comm, which Android replaces with a package's name. */
#define PREFIX_BYTES_MAX 512
#define EVENT_NAME_BYTES_MAX 128
#define LATENCY_COMM_COLUMNS 8

static bool take_cpu(struct text *text, s32 *cpu)
{
	*cpu = NO_CPU;
	return text_take_prefix(text, FTRACE_NO_CPU) || text_take_id(text, cpu);
}

/* "(  123)", or dashes for an unknown one. */
static bool take_tgid(struct text *text, struct event_line *line)
{
	if (!text_take_prefix(text, "("))
		return true;
	text_skip_all(text, ' ');
	if (!text_take_id(text, &line->pid))
		text_skip_all(text, '-');
	return text_take_prefix(text, ")");
}

/* "trace-cmd report -R -l" prints the flags as a number. */
static void take_context(struct text *text, struct event_line *line)
{
	struct text rest = *text, column = text_take_until(&rest, ' ');
	u64 flags;

	if (text_take_prefix(&column, "-0x") && text_take_hex(&column, &flags)) {
		line->context.flags = (u8)flags;
		line->has_context = true;
	} else {
		line->has_context = record_context_parse(column, &line->context);
	}
	if (line->has_context)
		*text = rest;
}

static bool take_timestamp(struct text *text, struct event_line *line)
{
	struct text rest = *text;
	s64 whole;

	if (!text_take_s64(&rest, &whole))
		return false;
	line->ts_has_unit = true;
	if (text_take_prefix(&rest, "us") && rest.len) {
		/* The latency format's, with a mark for how long it is until the next event. */
		if (__builtin_mul_overflow(whole, NSEC_PER_USEC, &line->ts))
			line->ts = S64_MAX;
		text_skip(&rest, 1);
		*text = rest;
	} else if (rest.len && *rest.ptr == '.') {
		if (!text_take_decimal(text, NSEC_PER_SEC, &line->ts)) {
			line->ts = S64_MAX;
			text_take_decimal(text, 1, &whole);
		}
	} else {
		line->ts = whole;
		line->ts_has_unit = false;
		*text = rest;
	}
	return text_take_prefix(text, ":");
}

/* From after the comm's dash to the timestamp's colon. Gives how wide comms are in this form. */
static bool take_header(struct text *text, struct event_line *line, size_t *comm_columns)
{
	bool bracketed;

	if (!text_take_id(text, &line->tid) || !text_take_prefix(text, " "))
		return false;
	text_skip_all(text, ' ');
	if (!take_tgid(text, line))
		return false;
	text_skip_all(text, ' ');

	bracketed = text_take_prefix(text, "[");
	if (!take_cpu(text, &line->cpu) || (bracketed && !text_take_prefix(text, "]")))
		return false;
	text_skip_all(text, ' ');
	take_context(text, line);
	if (!bracketed && !line->has_context)
		return false;
	*comm_columns = bracketed ? FTRACE_COMM_COLUMNS : LATENCY_COMM_COLUMNS;
	text_skip_all(text, ' ');
	return take_timestamp(text, line);
}

/* An instance's name is told from a comm with a colon by standing left of the comm's columns. */
static void split_prefix(struct text prefix, size_t comm_columns, struct event_line *line)
{
	if (prefix.len > comm_columns) {
		struct text left = { prefix.ptr, prefix.len - comm_columns };
		const char *colon = text_find(left, ": ");

		if (colon) {
			line->buffer = text_trim(text_before(left, colon));
			text_skip(&prefix, (size_t)(colon - left.ptr) + 1);
		}
	}
	text_skip_all(&prefix, ' ');
	line->comm = prefix;
	line->comm_may_be_cut = comm_columns == LATENCY_COMM_COLUMNS && prefix.len == comm_columns;
	if (!line->tid && text_is(prefix, FTRACE_NO_THREAD))
		line->tid = NO_TID;
}

bool comm_is_placeholder(struct text comm)
{
	u64 tid;

	if (!text_take_prefix(&comm, "<"))
		return !comm.len;
	return (text_take_prefix(&comm, "...") || text_take_u64(&comm, &tid)) && text_is(comm, ">");
}

/* "  300:120:R" */
static bool take_paired_task(struct text *text, struct paired_task *task)
{
	text_skip_all(text, ' ');
	if (!text_take_id(text, &task->tid) || !text_take_prefix(text, ":"))
		return false;
	text_skip_all(text, ' ');
	if (!text_take_s64(text, &task->prio) || !text_take_prefix(text, ":") || !text->len)
		return false;
	task->state = *text->ptr;
	text_skip(text, 1);
	text_skip_all(text, ' ');
	return true;
}

bool task_pair_parse(struct text text, struct task_pair *pair)
{
	if (!take_paired_task(&text, &pair->prev))
		return false;
	pair->is_switch = text_take_prefix(&text, "==> [");
	if ((!pair->is_switch && !text_take_prefix(&text, "+ [")) ||
	    !text_take_id(&text, &pair->next_cpu) || !text_take_prefix(&text, "]") ||
	    !take_paired_task(&text, &pair->next))
		return false;
	pair->next_comm = text;
	return true;
}

static bool is_name_char(char c)
{
	return isalnum((u8)c) || c == '_' || c == '.' || c == '-' || c == '$';
}

/* Compilers add to a static function's symbol: ".llvm.123" with LTO, "$5f3a" with CFI. */
static struct text without_marker_suffix(struct text name)
{
	struct text rest = name;

	if (text_take_prefix(&rest, MARKER_EVENT) && rest.len &&
	    (*rest.ptr == '.' || *rest.ptr == '$'))
		name.len -= rest.len;
	return name;
}

/* The kernel prints some of its own events, and system calls, without their names. */
static const char *implied_name(struct text payload)
{
	if (text_take_prefix(&payload, "<stack trace>"))
		return "kernel_stack";
	if (text_take_prefix(&payload, "<user stack trace>"))
		return "user_stack";
	if (text_take_prefix(&payload, "# "))
		return "raw_data";
	if (text_take_prefix(&payload, "sys_") && !text_find(payload, " <-"))
		return text_find(payload, "(") ? "sys_enter" : "sys_exit";
	return text_find(payload, " <-") ? "function" : NULL;
}

/* A latency tracer prints a function alone, or just 0, where it does not know the caller. */
static bool is_lone_function(struct text payload)
{
	struct text symbol = text_take_word(&payload);

	payload = text_trim(payload);
	return symbol.len && (!payload.len || *payload.ptr == '<' || *payload.ptr == '[');
}

/* A marker is named after a function, and options add to that: "name+0x77/0x120 <ffff0123>:". */
static bool take_name(struct text *text, struct text *name)
{
	struct text rest = *text;
	u64 number;

	*name = (struct text){ rest.ptr, 0 };
	while (name->len < min(rest.len, EVENT_NAME_BYTES_MAX) && is_name_char(rest.ptr[name->len]))
		name->len++;
	text_skip(&rest, name->len);
	while (text_take_prefix(&rest, "+") || text_take_prefix(&rest, "/") ||
	       text_take_prefix(&rest, " <")) {
		if (!text_take_hex(&rest, &number))
			return false;
		text_take_prefix(&rest, ">");
	}
	if (!name->len || !text_take_prefix(&rest, ":"))
		return false;
	text_take_prefix(&rest, " ");
	*text = rest;
	return true;
}

static bool parse_body(struct text text, struct event_line *line)
{
	struct task_pair pair;

	text_skip_all(&text, ' ');
	if (text_take_prefix(&text, "(+")) {
		text_take_until(&text, ')');
		text_skip_all(&text, ' ');
	}
	line->is_task_pair = text.len && isdigit((u8)*text.ptr) && task_pair_parse(text, &pair);
	if (line->is_task_pair)
		line->name = text_of(pair.is_switch ? "context_switch" : "wakeup");
	else if (take_name(&text, &line->name))
		line->name = without_marker_suffix(line->name);
	else
		line->name = text_of(implied_name(text));
	line->is_lone_function = !line->name.len && is_lone_function(text);
	if (line->is_lone_function)
		line->name = text_of("function");
	/* Terminals and editors pad lines. An escaped one is ours, and exact. */
	while (!line->escaped && text.len && char_is_blank(text.ptr[text.len - 1]))
		text.len--;
	line->payload = text;
	return line->name.len > 0;
}

bool event_line_parse(struct text text, struct event_line *line)
{
	bool escaped = text_take_prefix(&text, FTRACE_ESCAPED_LINE);

	for (size_t dash = 0; dash < min(text.len, PREFIX_BYTES_MAX); dash++) {
		struct text rest = { text.ptr + dash + 1, text.len - dash - 1 };
		size_t comm_columns;

		if (text.ptr[dash] != '-')
			continue;
		*line = (struct event_line){ .escaped = escaped };
		if (take_header(&rest, line, &comm_columns)) {
			split_prefix((struct text){ text.ptr, dash }, comm_columns, line);
			return parse_body(rest, line);
		}
	}
	return false;
}

/* After an overrun, the kernel marks where what is left of each CPU's events begins. */
static bool parse_late_start(struct text text, struct loss_line *line)
{
	*line = (struct loss_line){ .count = -1 };
	return text_take_prefix(&text, "##### CPU ") && take_cpu(&text, &line->cpu) &&
	       text_take_prefix(&text, " buffer started");
}

/* The kernel's "CPU:1 [LOST 7 EVENTS]" and trace-cmd's "instance: CPU:1 [7 EVENTS DROPPED]". */
bool loss_line_parse(struct text text, struct loss_line *line)
{
	const char *start = text_find(text, "CPU:");
	u64 count;

	if (!start)
		return parse_late_start(text, line);
	line->buffer = text_trim(text_before(text, start));
	if (line->buffer.len && !text_take_suffix(&line->buffer, ":"))
		return false;
	text_skip(&text, (size_t)(start - text.ptr) + strlen("CPU:"));
	if (!take_cpu(&text, &line->cpu) || !text_take_prefix(&text, " ["))
		return false;
	text_take_prefix(&text, "LOST ");
	line->count = text_take_u64(&text, &count) && count <= S64_MAX ? (s64)count : -1;
	text = text_trim(text);
	line->takes_prefix = text_is(text, "EVENTS DROPPED]");
	return line->takes_prefix || text_is(text, "EVENTS]");
}

bool line_is_chatter(struct text text)
{
	static const char *const openings[] = {
		"#", "cpus=", "version = ", "TRACE:", "capturing trace...",
	};
	u64 cpu;

	text = text_trim(text);
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		if (text_take_prefix(&text, openings[i]))
			return true;
	}
	if (text_take_prefix(&text, "CPU "))
		return text_take_u64(&text, &cpu) && text_is(text, " is empty");
	return !text.len;
}

static bool looks_like_json_or_html(struct text head)
{
	head = text_trim(without_byte_order_mark(head));
	if (text_take_prefix(&head, "["))
		head = text_trim(head);
	return text_take_prefix(&head, "{") || text_take_prefix(&head, "<!") ||
	       text_take_prefix(&head, "<html");
}

bool looks_like_ftrace(struct text head)
{
	if (looks_like_json_or_html(head))
		return false;
	while (head.len) {
		struct text text = text_take_line(&head);
		struct event_line line;

		if (memchr(text.ptr, '\0', text.len))
			return false;
		if (text_take_prefix(&text, "# tracer: ") ||
		    (event_line_parse(text, &line) && !line.is_lone_function))
			return true;
	}
	return false;
}
