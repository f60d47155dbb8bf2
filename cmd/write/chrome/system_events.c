// SPDX-License-Identifier: MIT
#include "write/chrome/system_events.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "base/output.h"
#include "format/ftrace_line.h"
#include "write/tracks/scheduling.h"

#define COPY_BYTES 65536

struct system_events {
	struct scheduling scheduling;
	struct observer gpu_observer;
	struct trace *trace;
	s64 shift_ns;
	FILE *scratch;
	struct buf line, escaped;

	/* The latest kernel record, until we see whether it is about the GPU. */
	struct event raw;
	struct buf raw_data;
};

static void put_line(struct system_events *events, const struct event *event)
{
	const size_t quote = 1;

	events->line.len = 0;
	event_print_viewer_line(&events->line, events->trace, event, event->ts + events->shift_ns);
	buf_put_byte(&events->line, '\n');
	events->escaped.len = 0;
	escape_json(&events->escaped, buf_text(&events->line));
	fwrite_unlocked(events->escaped.data + quote, 1, events->escaped.len - 2 * quote,
			events->scratch);
}

static void on_scheduling(struct scheduling *self, const struct event *event)
{
	put_line(container_of(self, struct system_events, scheduling), event);
}

static void keep_raw(struct system_events *events, const struct event *event)
{
	events->raw = *event;
	events->raw_data.len = 0;
	buf_put(&events->raw_data, event->record.data, event->record.size);
	events->raw.record.data = (const u8 *)events->raw_data.data;
}

/* Viewers ignore these records; from them our reader tells a GPU wait from other waits. */
static void on_gpu_event(struct observer *self, const struct event *event)
{
	struct system_events *events = container_of(self, struct system_events, gpu_observer);
	struct event *raw = &events->raw;

	if (event->kind == EVENT_RECORD)
		keep_raw(events, event);
	if (event->kind != EVENT_GPU || !raw->record.type || raw->ts != event->ts)
		return;
	raw->flags = event->flags;
	put_line(events, raw);
	raw->record.type = NULL;
}

int system_events_open(struct model *model, s64 shift_ns, struct system_events **out,
		       struct error *err)
{
	struct system_events *events;
	int fd = scratch_open(err);
	FILE *scratch = fd < 0 ? NULL : fdopen(fd, "w+");

	if (fd < 0)
		return fd;
	if (!scratch) {
		close(fd);
		return error_errno(err, "cannot open a scratch file");
	}
	events = xnew(struct system_events);
	events->trace = model_trace(model);
	events->shift_ns = shift_ns;
	events->scratch = scratch;
	events->scheduling.put = on_scheduling;
	scheduling_observe(&events->scheduling, model);
	events->gpu_observer = (struct observer){ .event = on_gpu_event, .wants_raw = true };
	if (trace_has(events->trace, EVENT_GPU))
		model_observe(model, &events->gpu_observer);
	*out = events;
	return 0;
}

int system_events_write(struct system_events *events, FILE *out, struct error *err)
{
	char *chunk = buf_reserve(&events->line, COPY_BYTES);
	size_t size;

	if (fflush(events->scratch) != 0 || ferror(events->scratch))
		return error_errno(err, "cannot write to a scratch file");
	if (ftello(events->scratch) == 0)
		return 0;
	rewind(events->scratch);
	fputs(",\n\"systemTraceEvents\":\"# tracer: nop\\n", out);
	while ((size = fread(chunk, 1, COPY_BYTES, events->scratch)) > 0)
		fwrite(chunk, 1, size, out);
	fputc('"', out);
	return ferror(events->scratch) ? error_errno(err, "cannot read a scratch file") : 0;
}

void system_events_close(struct system_events *events)
{
	if (!events)
		return;
	fclose(events->scratch);
	scheduling_release(&events->scheduling);
	buf_release(&events->line);
	buf_release(&events->escaped);
	buf_release(&events->raw_data);
	free(events);
}
