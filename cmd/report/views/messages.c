// SPDX-License-Identifier: MIT
#include "report/table/cells.h"
#include "report/view.h"

static const struct column columns[] = {
	{ "time_ns", "time", COLUMN_TIME },
	{ "tid", "tid", COLUMN_ID, 2 },
	{ "thread", "thread", COLUMN_TEXT },
	{ "block", "block", COLUMN_TEXT, 3 },
	{ "track", "track", COLUMN_TEXT, 1 },
	{ "text", "text", COLUMN_TEXT },
	{ "file", NULL, COLUMN_TEXT },
	{ "line", NULL, COLUMN_ID },
	{ 0 },
};

static void add_row(struct view_run *run, const struct event *message, struct text text)
{
	const struct trace *trace = run->trace;
	const struct thread *thread = model_thread(run->observer.model, message->tid);
	struct site site = trace_site(trace, message->site);
	struct cell cells[] = {
		cell_int(message->ts),
		THREAD_CELLS(trace, thread),
		cell_name(trace, thread && thread->top ? thread->top->name : 0),
		cell_name(trace, message->span.track),
		cell_text(text),
		cell_name(trace, site.file),
		cell_int_if(site.line, site.line),
	};

	table_row(run->table, cells);
}

static void on_event(struct observer *self, const struct event *event)
{
	struct view_run *run = container_of(self, struct view_run, observer);
	struct text text;

	if (event->kind != EVENT_MESSAGE)
		return;
	text = event->text.ptr ? event->text : trace_text(run->trace, event->name);
	if (selection_has_event(run->selection, event, text))
		add_row(run, event, text);
}

static bool has_messages(const struct trace *trace)
{
	return trace_has(trace, EVENT_MESSAGE);
}

static const struct view messages_view = {
	.name = "messages",
	.summary = "each message, with its time and thread",
	.columns = columns,
	.state_size = sizeof(struct view_run),
	.observer = { .event = on_event },
	.has_data = has_messages,
	.empty = "the capture has no messages",
};
REGISTER(views, messages_view);
