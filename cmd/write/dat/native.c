// SPDX-License-Identifier: MIT
/* Records stay as they are, and other events become markers that read back the same. */
#include "base/heap.h"
#include "report/marker_text.h"
#include "write/dat/dialects.h"
#include "write/dat/made.h"

/* Far above the ids that programs choose. */
#define FIRST_MADE_ID (1ULL << 62)

struct native {
	struct sink sink;
	struct dat_file *file;
	struct trace *trace;
	struct buf line;
	heap_t endings; /* copies of EVENT_SPAN, by when they end */
	s64 span_count;
	struct map declared_sites; /* by site and process */
	bool left_out[EVENT_KIND_COUNT];
};

static int put_marker(struct native *self, const struct event *event, s64 when_ns)
{
	struct event place = *event;

	self->line.len = 0;
	if (!marker_text(&self->line, self->trace, event)) {
		self->left_out[event->kind] = true;
		return 0;
	}
	place.ts = when_ns;
	return dat_add_marker(self->file, &place, buf_text(&self->line));
}

static int declare_site(struct native *self, const struct event *event)
{
	if (!event->site || map_put(&self->declared_sites, event->site,
				    (u32)marker_process(self->trace, event), self))
		return 0;
	self->line.len = 0;
	marker_text_site(&self->line, self->trace, event);
	return dat_add_marker(self->file, event, buf_text(&self->line));
}

static bool is_off_its_thread(const struct event *span)
{
	return span->span.track || span->flags & (EVENT_OVERLAPS | EVENT_ON_GPU);
}

/* A span is written when it ends; one that does not nest is a pair of async markers. */
static int begin_span(struct native *self, const struct event *event)
{
	struct event *span = event_dup(event);

	heap_push(&self->endings, span->ts + span->span.duration_ns, -++self->span_count, span);
	if (!is_off_its_thread(span))
		return declare_site(self, span);
	span->span.id = FIRST_MADE_ID + (u64)self->span_count;
	span->span.scope = marker_process(self->trace, span);
	span->kind = EVENT_ASYNC_BEGIN;

	/* A marker would say that the thread was running. */
	if (span->flags & EVENT_ON_GPU)
		span->tid = 0;
	return put_marker(self, span, span->ts);
}

static int end_spans(struct native *self, s64 until_ns)
{
	int ret = 0;

	while (ret >= 0 && self->endings.count && self->endings.items[0].key < until_ns) {
		struct event *span = heap_pop(&self->endings);

		if (span->kind == EVENT_ASYNC_BEGIN)
			span->kind = EVENT_ASYNC_END;
		ret = put_marker(self, span, span->ts + span->span.duration_ns);
		free(span);
	}
	return ret;
}

/* Text captures have other names for a marker, which tools that read trace.dat do not know. */
static int put_record(struct native *self, const struct event *event)
{
	struct text text = dat_marker_text(self->file, &event->record);

	if (text.ptr && !text_is(trace_text(self->trace, event->record.type->name), "print"))
		return dat_add_marker(self->file, event, text);
	return dat_file_copy(self->file, event);
}

static int put_observed(struct native *self, const struct event *event)
{
	switch (event->kind) {
	case EVENT_RECORD:
		return put_record(self, event);
	case EVENT_LOST:
		return dat_file_copy(self->file, event);
	case EVENT_SWITCH:
	case EVENT_WAKE:
		return dat_add_sched(self->file, event);
	case EVENT_SPAN:
		return begin_span(self, event);
	case EVENT_BEGIN:
		return declare_site(self, event) ?: put_marker(self, event, event->ts);
	default:
		return put_marker(self, event, event->ts);
	}
}

static int native_put(struct sink *sink, const struct event *event)
{
	struct native *self = container_of(sink, struct native, sink);
	int ret;

	if (!event_has_time(event))
		return 0;
	ret = end_spans(self, event->ts);
	dat_file_follow(self->file, event);
	return ret < 0 || event->flags & EVENT_DECODED ? ret : put_observed(self, event);
}

static void warn_of_omissions(struct native *self)
{
	self->line.len = 0;
	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
		if (self->left_out[kind])
			buf_printf(&self->line, "%s%s", self->line.len ? ", " : "",
				   event_kind_name(kind));
	if (self->line.len)
		trace_warn(
			self->trace,
			"trace.dat has no form for these events, which are left out: %s; .tmk keeps them",
			buf_string(&self->line));
}

int dat_fill_natively(struct dat_file *file)
{
	struct native self = { { native_put }, file, file->trace };
	int ret = capture_replay(file->conversion->capture, REPLAY_RAW, &self.sink);

	if (ret >= 0)
		ret = end_spans(&self, S64_MAX);
	warn_of_omissions(&self);

	vec_for_each(ending, &self.endings)
		free(ending->value);
	vec_release(&self.endings);
	map_release(&self.declared_sites, NULL);
	buf_release(&self.line);
	return ret;
}
