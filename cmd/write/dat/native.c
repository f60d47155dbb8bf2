// SPDX-License-Identifier: MIT
/* Records stay as they are, and other events become markers that read back the same. */
#include "format/event_marker.h"
#include "model/span_edges.h"
#include "write/dat/dialects.h"
#include "write/dat/synthesize.h"

struct native {
	struct span_edges edges;
	struct dat_file *file;
	struct trace *trace;
	struct buf line;
	struct map sites; /* for marker_text_site() */
};

static int put_marker(struct native *self, const struct event *event)
{
	struct event place = *event;

	self->line.len = 0;
	if (!marker_text(&self->line, self->trace, event)) {
		self->file->left_out[event->kind] = true;
		return 0;
	}

	/* A marker would say that the thread was running when the GPU was. */
	if (event->flags & EVENT_ON_GPU)
		place.tid = 0;
	return dat_add_marker(self->file, &place, buf_text(&self->line));
}

static int declare_site(struct native *self, const struct event *event)
{
	self->line.len = 0;
	if (!marker_text_site(&self->line, &self->sites, self->trace, event))
		return 0;
	return dat_add_marker(self->file, event, buf_text(&self->line));
}

/* Text captures have other names for a marker, which tools that read trace.dat do not know. */
static int put_record(struct native *self, const struct event *event)
{
	const struct record_type *type = event->record.type;
	struct text text = field_text(&event->record, type->marker);

	if (!text.ptr || text_is(trace_text(self->trace, type->name), "print"))
		return dat_file_copy(self->file, event);
	if (text.len && text.ptr[text.len - 1] == '\n')
		text.len--;
	return dat_add_marker(self->file, event, text);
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
	case EVENT_BEGIN:
	case EVENT_ASYNC_BEGIN:
	case EVENT_SPAN:
		return declare_site(self, event) ?: put_marker(self, event);
	default:
		return put_marker(self, event);
	}
}

static void native_put(struct span_edges *edges, const struct event *event)
{
	struct native *self = container_of(edges, struct native, edges);
	int ret = event_has_time(event) ? put_observed(self, event) : 0;

	if (ret < 0)
		model_fail(edges->observer.model, ret);
}

int dat_fill_natively(struct dat_file *file)
{
	struct native self = { .file = file, .trace = file->trace };
	int ret;

	span_edges_observe(&self.edges, dat_file_new_model(file), native_put);
	ret = model_run(file->model, file->conversion->capture, REPLAY_RAW);
	dat_warn_of_omissions(file, "trace.dat");

	span_edges_release(&self.edges);
	map_release(&self.sites, free);
	buf_release(&self.line);
	return ret;
}
