// SPDX-License-Identifier: MIT
#include "format/event_marker.h"

#include <stdio.h>

#include "lib/protocol/marker_encode.h"

static struct marker_string string_of(struct text text)
{
	return (struct marker_string){ text.ptr, text.len };
}

static struct marker_string interned(const struct trace *trace, str_id id)
{
	return string_of(trace_text(trace, id));
}

static struct marker_name name_of(const struct trace *trace, const struct event *event)
{
	return tracemark_examine_name(interned(trace, event->name));
}

static struct marker_site site_of(const struct trace *trace, const struct event *event)
{
	struct site site = trace_site(trace, event->site);

	return (struct marker_site){ site.line, interned(trace, event->name),
				     interned(trace, site.function), interned(trace, site.file),
				     site.is_wait };
}

static u32 process_of(const struct trace *trace, const struct event *event)
{
	const struct task *task = trace_find_task(trace, event->tid, event->ts);

	return task ? (u32)max(task->pid, 0) : 0;
}

static void encode_begin(struct marker_line *line, const struct marker_pid *pid,
			 const struct trace *trace, const struct event *event)
{
	struct marker_string text = event->text.len ? string_of(event->text) : MARKER_NO_STRING;

	if (event->flags & EVENT_INFERRED)
		tracemark_encode_open(line, pid, name_of(trace, event), text);
	else
		tracemark_encode_begin(line, pid, name_of(trace, event), text);
}

static void encode_end(struct marker_line *line, const struct marker_pid *pid,
		       const struct trace *trace, const struct event *event)
{
	if (event->flags & EVENT_INFERRED)
		tracemark_encode_close(line, pid, name_of(trace, event));
	else if (event->name)
		tracemark_encode_end(line, pid, name_of(trace, event));
	else
		tracemark_encode_unnamed_end(line, pid);
}

/* The marker is written at the span's end, which is what ts must be. */
static void encode_span(struct marker_line *line, const struct marker_pid *pid,
			const struct trace *trace, const struct event *event)
{
	struct marker_string text = event->text.len ? string_of(event->text) : MARKER_NO_STRING;

	tracemark_encode_span(line, pid, (u64)(event->ts - event->span.duration_ns), (u64)event->ts,
			      name_of(trace, event), text);
}

/* It is filed under the process in which its id is unique, whichever thread wrote it. */
static void encode_async(struct marker_line *line, const struct marker_pid *writer,
			 const struct trace *trace, const struct event *event)
{
	struct marker_pid scope = tracemark_encode_pid((u32)max(event->span.scope, 0));
	bool begins = event->kind == EVENT_ASYNC_BEGIN;

	if (event->span.track)
		tracemark_encode_track_async(line, &scope, begins,
					     interned(trace, event->span.track),
					     interned(trace, event->name), event->span.id);
	else
		tracemark_encode_async(line, &scope, begins, name_of(trace, event), event->span.id);
}

static void encode_counter(struct marker_line *line, const struct marker_pid *pid,
			   const struct trace *trace, const struct event *event)
{
	char real[MARKER_NUMBER_BYTES + 1];

	if (event->counter.is_real) {
		snprintf(real, sizeof(real), "%.17g", event->counter.real);
		tracemark_encode_real_counter(line, pid, name_of(trace, event), real);
	} else {
		tracemark_encode_counter(line, pid, name_of(trace, event), event->counter.value);
	}
}

static void encode_message(struct marker_line *line, const struct marker_pid *pid,
			   const struct trace *trace, const struct event *event)
{
	tracemark_encode_message(line, pid, string_of(event->text));
}

static void encode_frame(struct marker_line *line, const struct marker_pid *pid,
			 const struct trace *trace, const struct event *event)
{
	tracemark_encode_frame(line, pid, interned(trace, event->name));
}

static void encode_fiber(struct marker_line *line, const struct marker_pid *writer,
			 const struct trace *trace, const struct event *event)
{
	struct marker_pid scope = tracemark_encode_pid((u32)max(event->span.scope, 0));

	tracemark_encode_fiber(line, &scope, event->span.id);
}

static void encode_ext(struct marker_line *line, const struct marker_pid *pid,
		       const struct trace *trace, const struct event *event)
{
	struct marker_site site = site_of(trace, event);
	uint64_t words[EXT_WORDS_MAX];
	struct marker_ext_record record = { .kind = (u8)event->ext.kind,
					    .words = words,
					    .count = event->ext.count,
					    .site = event->site || event->name ? &site : NULL,
					    .text = string_of(event->text) };

	for (size_t i = 0; i < record.count; i++)
		words[i] = event->ext.words[i];
	tracemark_encode_ext(line, pid, &record);
}

static void encode_site(struct marker_line *line, const struct marker_pid *pid,
			const struct trace *trace, const struct event *event)
{
	struct marker_site site = site_of(trace, event);

	tracemark_encode_site(line, pid, &site);
}

typedef void event_encoder(struct marker_line *line, const struct marker_pid *pid,
			   const struct trace *trace, const struct event *event);

static event_encoder *const encoders[EVENT_KIND_COUNT] = {
	[EVENT_BEGIN] = encode_begin,	    [EVENT_END] = encode_end,
	[EVENT_ASYNC_BEGIN] = encode_async, [EVENT_ASYNC_END] = encode_async,
	[EVENT_COUNTER] = encode_counter,   [EVENT_MESSAGE] = encode_message,
	[EVENT_FRAME] = encode_frame,	    [EVENT_EXT] = encode_ext,
	[EVENT_FIBER] = encode_fiber,	    [EVENT_SPAN] = encode_span,
};

static void append(struct buf *out, event_encoder *encode, struct trace *trace,
		   const struct event *event)
{
	struct marker_pid pid = tracemark_encode_pid(process_of(trace, event));
	struct marker_line line;

	line.is_truncated = false;
	encode(&line, &pid, trace, event);
	buf_put(out, line.bytes, line.length);
	if (line.is_truncated)
		trace_warn(
			trace,
			"some names or texts are truncated: a marker holds %d bytes, and %d of a name",
			MARKER_BYTES_MAX, MARKER_NAME_BYTES_MAX);
}

bool marker_text(struct buf *out, struct trace *trace, const struct event *event)
{
	if (!encoders[event->kind])
		return false;
	append(out, encoders[event->kind], trace, event);
	return true;
}

bool marker_text_site(struct buf *out, struct map *declared, struct trace *trace,
		      const struct event *begin)
{
	u32 *site = map_get_or_new(declared, begin->name, process_of(trace, begin), sizeof(*site));

	if (*site == begin->site)
		return false;
	*site = begin->site;
	append(out, encode_site, trace, begin);
	return true;
}
