// SPDX-License-Identifier: MIT
#include "format/event_marker.h"
#include "format/ftrace_line.h"
#include "model/span_edges.h"
#include "read/ftrace/records.h"
#include "report/filter/event_filter.h"
#include "report/view.h"

struct events {
	struct view_run run;
	struct span_edges edges;
	struct record_filter *filter; /* or NULL */
	struct records *records; /* for filtering events that are not records */
	struct map sites; /* for marker_text_site() */
	struct buf fields, line;
};

static const struct column columns[] = {
	{ "time_ns", NULL, COLUMN_TIME }, { "cpu", NULL, COLUMN_ID },
	{ "tid", NULL, COLUMN_ID },	  { "pid", NULL, COLUMN_ID },
	{ "thread", NULL, COLUMN_TEXT },  { "buffer", NULL, COLUMN_TEXT },
	{ "event", NULL, COLUMN_TEXT },	  { "text", NULL, COLUMN_TEXT },
	{ NULL, "line", COLUMN_TEXT },	  { 0 },
};

static const struct column clock_column = { "clock", FTRACE_CLOCK_LABEL, COLUMN_TEXT };

/* An event that is no record is filtered as the record that its line would read back as. */
static bool passes_filter(struct events *events, const struct event *event, const char *name)
{
	struct event_line line = { .tid = event->tid,
				   .name = text_of(name),
				   .payload = buf_text(&events->fields) };
	struct event record = *event;

	if (event->kind != EVENT_RECORD) {
		if (!events->records)
			events->records = records_new(events->run.trace);
		if (records_make(events->records, &line, &record.record) < 0)
			return false;
	}
	return record_filter_match(events->filter, &record);
}

static bool is_selected(struct events *events, const struct event *event, const char *name)
{
	const struct selection *selection = events->run.selection;

	return selection_has_id(selection, event->tid, event->ts) &&
	       selection_has_name(selection, text_of(name)) &&
	       (!events->filter || passes_filter(events, event, name));
}

static void add_row(struct events *events, const struct event *event, const char *name)
{
	struct trace *trace = events->run.trace;
	const struct task *task =
		event->tid > 0 ? trace_task(trace, event->tid, event->ts) : &(struct task){ 0 };
	bool has_buffer = event->buffer && event->buffer < trace->buffers.count;
	struct cell cells[] = {
		cell_int(event->ts),
		cell_int_if(event->cpu >= 0, event->cpu),
		cell_int_if(event->tid >= 0, event->tid),
		cell_int_if(task->pid, task->pid),
		cell_name(trace, task->name),
		cell_name(trace, has_buffer ? trace->buffers.items[event->buffer] : 0),
		cell_text(text_of(name)),
		cell_text(buf_text(&events->fields)),
		cell_text(buf_text(&events->line)),
	};

	table_row(events->run.table, cells);
}

static void put_row(struct events *events, const struct event *event, const char *name)
{
	/* Whatever is selected, some of it may be among what was lost. */
	if (event->kind != EVENT_LOST && !is_selected(events, event, name))
		return;
	events->line.len = 0;
	event_print_line(&events->line, events->run.trace, event, name, buf_text(&events->fields));
	add_row(events, event, name);
}

/* An async end that was never seen, and the loss that marks a trim, did not happen. */
static bool was_observed(const struct event *event)
{
	if (event->kind == EVENT_ASYNC_END)
		return !(event->flags & EVENT_INFERRED);
	return event_has_time(event) && (event->kind != EVENT_LOST || event->lost.count);
}

/* A block's place in the source has a marker of its own, before the first begin. */
static void declare_site(struct events *events, const struct event *begin)
{
	events->fields.len = 0;
	if (marker_text_site(&events->fields, &events->sites, events->run.trace, begin))
		put_row(events, begin, MARKER_EVENT);
}

static void on_event(struct span_edges *self, const struct event *event)
{
	struct events *events = container_of(self, struct events, edges);

	if (!was_observed(event) || !selection_has_time(events->run.selection, event->ts))
		return;
	if (event->kind == EVENT_BEGIN || event->kind == EVENT_ASYNC_BEGIN ||
	    event->kind == EVENT_SPAN)
		declare_site(events, event);
	events->fields.len = 0;
	put_row(events, event, event_print_fields(&events->fields, events->run.trace, event));
}

static int events_start(struct view_run *run)
{
	struct events *events = container_of(run, struct events, run);
	const char *filter = run->options->event_filter;

	if (filter && record_filter_open(filter, run->trace, &events->filter, run->err) < 0)
		return error_code(run->err);
	span_edges_observe(&events->edges, run->observer.model, on_event);
	return 0;
}

static int events_finish(struct view_run *run)
{
	const struct record_filter *filter = container_of(run, struct events, run)->filter;
	struct text unseen = filter ? record_filter_unseen_field(filter) : TEXT_NONE;

	if (unseen.ptr)
		table_note(run->table, "no event that the filter names has a field \"%.*s\"",
			   TEXT_ARGS(unseen));
	table_summary(run->table, &clock_column,
		      cell_text(text_of(trace_clock_to_export(run->trace))));
	return 0;
}

static void events_release(struct view_run *run)
{
	struct events *events = container_of(run, struct events, run);

	span_edges_release(&events->edges);
	record_filter_close(events->filter);
	records_free(events->records);
	map_release(&events->sites, free);
	buf_release(&events->fields);
	buf_release(&events->line);
}

static const struct view events_view = {
	.name = "events",
	.summary = "every event, as ftrace text",
	.columns = columns,
	.state_size = sizeof(struct events),
	.observer = { .wants_raw = true },
	.plain_text = true,
	.empty = "no event is selected",
	.start = events_start,
	.finish = events_finish,
	.release = events_release,
};
REGISTER(views, events_view);
