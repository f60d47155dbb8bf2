// SPDX-License-Identifier: MIT
#include "format/event_marker.h"

#include "lib/protocol/marker_grammar.h"

struct event_marker {
	struct buf *out;
	const struct trace *trace;
	const struct event *event;
};

static bool needs_escape(struct text text, size_t i)
{
	u8 byte = (u8)text.ptr[i];

	if (i == 0 && text_take_prefix(&text, MARKER_TAG))
		return true;
	return byte < ' ' || byte == 0x7f || byte == '|' || byte == '\\' ||
	       (byte == ' ' && (i == 0 || i == text.len - 1));
}

static bool is_plain(struct text text)
{
	for (size_t i = 0; i < text.len; i++)
		if (needs_escape(text, i))
			return false;
	return text.len;
}

static void put_field(const struct event_marker *line, const char *before, struct text text)
{
	buf_put_string(line->out, before);
	for (size_t i = 0; i < text.len; i++) {
		if (needs_escape(text, i))
			buf_printf(line->out, "\\x%02x", (u8)text.ptr[i]);
		else
			buf_put_byte(line->out, (u8)text.ptr[i]);
	}
}

static void put_name(const struct event_marker *line, const char *before, str_id name)
{
	put_field(line, before, trace_text(line->trace, name));
}

/* Only a name that is not plain needs the tag. */
static void put_tagged_name(const struct event_marker *line, str_id name)
{
	put_name(line, is_plain(trace_text(line->trace, name)) ? "|" : "|" MARKER_TAG, name);
}

static s32 marker_process(const struct trace *trace, const struct event *event)
{
	const struct task *task = trace_find_task(trace, event->tid);

	return task ? max(task->pid, 0) : 0;
}

static void start(const struct event_marker *line, char letter)
{
	buf_printf(line->out, "%c|%d", letter, marker_process(line->trace, line->event));
}

static void start_instant(const struct event_marker *line, const char *verb)
{
	start(line, 'I');
	buf_printf(line->out, "|" MARKER_TAG "%s", verb);
}

static void put_site(const struct event_marker *line)
{
	const struct event *event = line->event;
	struct site site = trace_site(line->trace, event->site);

	buf_printf(line->out, "|%u", site.line);
	put_name(line, "|", event->name);
	put_name(line, "|", site.function);
	put_name(line, "|", site.file);
}

bool marker_text_site(struct buf *out, struct map *declared, const struct trace *trace,
		      const struct event *begin)
{
	u32 pid = (u32)marker_process(trace, begin);
	u32 *site = map_get_or_new(declared, begin->name, pid, sizeof(*site));
	struct event_marker line = { out, trace, begin };

	if (*site == begin->site)
		return false;
	*site = begin->site;
	start_instant(&line, MARKER_SITE);
	put_site(&line);
	return true;
}

static void put_begin(const struct event_marker *line, const struct event *event)
{
	struct text name = trace_text(line->trace, event->name);

	if (event->flags & EVENT_INFERRED) {
		start_instant(line, MARKER_OPEN);
		put_field(line, "|", name);
		if (event->text.len)
			put_field(line, "|", event->text);
		return;
	}
	start(line, 'B');
	put_field(line, "|", event->text.len ? event->text : name);
	if (event->text.len || !is_plain(name))
		put_field(line, "|" MARKER_TAG, name);
}

static void put_end(const struct event_marker *line, const struct event *event)
{
	if (event->flags & EVENT_INFERRED) {
		start_instant(line, MARKER_CLOSE);
		put_name(line, "|", event->name);
		return;
	}
	start(line, 'E');
	if (event->name)
		put_name(line, "|" MARKER_TAG, event->name);
}

static void put_async(const struct event_marker *line, const struct event *event)
{
	const char *letters = event->span.track ? "GH" : "SF";

	buf_printf(line->out, "%c|%d", letters[event->kind == EVENT_ASYNC_END],
		   max(event->span.scope, 0));
	if (event->span.track) {
		/* This form is atrace's alone, and so has no escapes. */
		put_name(line, "|", event->span.track);
		buf_printf(line->out, "|%s", trace_string(line->trace, event->name));
	} else {
		put_tagged_name(line, event->name);
	}
	buf_printf(line->out, "|%lld", (s64)event->span.id);
}

static void put_message(const struct event_marker *line, const struct event *event)
{
	start(line, 'I');
	put_field(line, is_plain(event->text) ? "|" : "|" MARKER_TAG MARKER_MESSAGE " ",
		  event->text);
}

static void put_counter(const struct event_marker *line, const struct event *event)
{
	start(line, 'C');
	put_tagged_name(line, event->name);
	if (event->counter.is_real)
		buf_printf(line->out, "|%.17g", event->counter.real);
	else
		buf_printf(line->out, "|%lld", event->counter.value);
}

static void put_word(struct buf *out, u64 word)
{
	if (word >> MARKER_DIGIT_BITS)
		put_word(out, word >> MARKER_DIGIT_BITS);
	buf_put_byte(out, (u8)MARKER_DIGITS[word % BIT(MARKER_DIGIT_BITS)]);
}

static void put_ext(const struct event_marker *line, const struct event *event)
{
	start_instant(line, MARKER_EXT);
	buf_printf(line->out, "|%u|", event->ext.kind);
	for (u32 i = 0; i < event->ext.count; i++) {
		if (i)
			buf_put_byte(line->out, ',');
		put_word(line->out, event->ext.words[i]);
	}
	if (event->site || event->name || event->text.ptr)
		put_site(line);
	if (event->text.ptr)
		put_field(line, "|", event->text);
}

static void put_frame(const struct event_marker *line, const struct event *event)
{
	start_instant(line, MARKER_FRAME);
}

static void (*const composers[EVENT_KIND_COUNT])(const struct event_marker *,
						 const struct event *) = {
	[EVENT_EXT] = put_ext,		 [EVENT_BEGIN] = put_begin,	[EVENT_END] = put_end,
	[EVENT_ASYNC_BEGIN] = put_async, [EVENT_ASYNC_END] = put_async, [EVENT_FRAME] = put_frame,
	[EVENT_MESSAGE] = put_message,	 [EVENT_COUNTER] = put_counter,
};

bool marker_text(struct buf *out, const struct trace *trace, const struct event *event)
{
	struct event_marker line = { out, trace, event };

	if (composers[event->kind])
		composers[event->kind](&line, event);
	return composers[event->kind];
}
