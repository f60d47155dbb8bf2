// SPDX-License-Identifier: MIT
#include "report/info.h"

#include "base/escape.h"
#include "base/json.h"
#include "base/units.h"
#include "report/table/render.h"
#include "trace/origin.h"

#define LABEL_WIDTH 10
#define COUNT_WIDTH 13

/* How many events there are of one type, or from one CPU or buffer. */
struct event_count {
	struct text name; /* none for a CPU */
	size_t index;
	u64 count;
};

typedef VEC(struct event_count) event_count_list;

enum grouping { BY_TYPE, BY_CPU, BY_BUFFER };

static struct text buffer_name(const struct trace *trace, size_t index)
{
	return text_of(index ? trace_string(trace, trace->buffers.items[index]) : "");
}

static int most_first(const void *left, const void *right)
{
	const struct event_count *a = left, *b = right;

	return a->count != b->count ? compare(b->count, a->count) : text_compare(a->name, b->name);
}

static event_count_list counts_of(const u64 *counts, size_t length)
{
	event_count_list list = { 0 };

	for (size_t i = 0; i < length; i++)
		if (counts[i])
			vec_push(&list, (struct event_count){ .index = i, .count = counts[i] });
	return list;
}

static event_count_list counts(const struct trace *trace, enum grouping grouping)
{
	const struct trace_summary *summary = &trace->summary;
	event_count_list list;

	if (grouping == BY_CPU)
		return counts_of(summary->by_cpu.items, summary->by_cpu.count);
	if (grouping == BY_BUFFER) {
		list = counts_of(summary->by_buffer.items, summary->by_buffer.count);
		vec_for_each(event_count, &list)
			event_count->name = buffer_name(trace, event_count->index);
		return list;
	}
	list = counts_of(summary->by_type.items, summary->by_type.count);
	vec_for_each(event_count, &list)
		event_count->name = text_of(trace_string(trace, (str_id)event_count->index));
	vec_sort(&list, most_first);
	return list;
}

static void text_line(struct buf *out, const char *label, const char *value)
{
	if (!value)
		return;
	buf_printf(out, "%-*s", LABEL_WIDTH, label);
	escape_terminal(out, text_of(value));
	buf_put_byte(out, '\n');
}

static void text_times(const struct trace_summary *summary, struct buf *out)
{
	if (summary->first_ns == TIME_UNKNOWN) {
		text_line(out, "time", "no timeline");
		return;
	}
	buf_printf(out, "%-*s%s, from %s to %s\n", LABEL_WIDTH, "time",
		   format_duration(summary->last_ns - summary->first_ns).text,
		   format_timestamp(summary->first_ns).text,
		   format_timestamp(summary->last_ns).text);
}

static void text_trigger(const struct trace *trace, struct buf *out)
{
	struct trace_trigger trigger = trace_trigger(trace);
	struct buf line = { 0 };

	if (!trigger.reason)
		return;
	buf_put_string(&line, trigger.reason);
	if (trigger.ns != TIME_UNKNOWN)
		buf_printf(&line, ", at %s", format_timestamp(trigger.ns).text);
	if (trigger.tid != NO_TID)
		buf_printf(&line, " in thread %d", trigger.tid);
	text_line(out, "trigger", buf_string(&line));
	buf_release(&line);
}

static void text_origin(const struct trace *trace, struct buf *out)
{
	struct buf line = { 0 };

	text_line(out, "build id", trace_meta(trace, META_BUILD_ID));
	text_line(out, "recorded", trace_meta(trace, META_RECORDED_AT));
	text_line(out, "host", trace_meta(trace, META_HOST));
	text_line(out, "CPU", trace_meta(trace, META_CPU_MODEL));
	vec_for_each(meta, &trace->meta) {
		struct text key = origin_tag_key(trace, meta);

		if (!key.ptr)
			continue;
		line.len = 0;
		buf_printf(&line, "%s=%s", key.ptr, trace_string(trace, meta->value));
		text_line(out, "tag", buf_string(&line));
	}
	buf_release(&line);
}

static void text_stacks(const struct trace *trace, struct buf *out)
{
	if (trace_has_samples_or_wait_stacks(trace))
		buf_printf(out, "%-*s%s of samples, %s of waits\n", LABEL_WIDTH, "stacks",
			   format_count((s64)trace->summary.by_kind[EVENT_SAMPLE]).text,
			   format_count((s64)trace->summary.wait_stacks).text);
}

static void text_counts(const struct trace *trace, enum grouping grouping, const char *title,
			struct buf *out)
{
	event_count_list list = counts(trace, grouping);

	/* Without instances there is nothing to tell apart. */
	if (grouping == BY_BUFFER && list.count == 1 && !list.items[0].index)
		list.count = 0;
	if (list.count)
		buf_printf(out, "\n%s\n", title);
	vec_for_each(event_count, &list) {
		buf_printf(out, "%*s  ", COUNT_WIDTH, format_count((s64)event_count->count).text);
		if (grouping == BY_CPU)
			buf_printf(out, "CPU %zu", event_count->index);
		else if (grouping == BY_BUFFER && !event_count->index)
			buf_put_string(out, "(top level)");
		else
			escape_terminal(out, event_count->name);
		buf_put_byte(out, '\n');
	}
	vec_release(&list);
}

static void text_losses(const struct trace *trace, struct buf *out)
{
	if (trace->summary.losses.count)
		buf_put_string(out, "\nLost events\n");
	vec_for_each(loss, &trace->summary.losses) {
		buf_printf(out, "%*s  ", COUNT_WIDTH,
			   loss->count ? format_count(loss->count).text : "unknown");
		if (loss->cpu == NO_CPU)
			buf_put_string(out, "not from a CPU's buffer");
		else
			buf_printf(out, "CPU %d", loss->cpu);
		if (loss->buffer) {
			buf_put_string(out, " of ");
			escape_terminal(out, buffer_name(trace, loss->buffer));
		}
		buf_put_string(out,
			       loss->count && loss->uncounted ? ", and more uncounted\n" : "\n");
	}
}

static void text_cost_columns(const struct trace *trace, struct buf *out)
{
	struct buf line = { 0 };

	if (trace->cost_column_count)
		buf_put_string(out, "\nCost columns\n");
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		line.len = 0;
		buf_printf(&line, "%*s  %s%s", COUNT_WIDTH, trace_string(trace, column->name),
			   cost_source_name(column->source),
			   column->estimated ? ", estimated" : "");
		if (column->title)
			buf_printf(&line, ": %s", trace_string(trace, column->title));
		if (column->formula)
			buf_printf(&line, " = %s", trace_string(trace, column->formula));
		escape_terminal(out, buf_text(&line));
		buf_put_byte(out, '\n');
	}
	buf_release(&line);
}

void info_text(const struct trace *trace, struct buf *out)
{
	struct cell lost = lost_events_cell(trace);

	text_line(out, "file", trace->name);
	text_line(out, "format", trace->format);
	text_line(out, "command", trace_meta(trace, META_COMMAND));
	text_origin(trace, out);
	text_line(out, "kernel", trace_meta(trace, META_UNAME));
	text_line(out, "caches", trace_meta(trace, META_SIMULATED_CACHES));
	text_line(out, "clock", trace_meta(trace, META_CLOCK) ?: "unknown");
	text_times(&trace->summary, out);
	text_trigger(trace, out);
	text_line(out, "events", format_count((s64)trace->summary.events).text);
	text_stacks(trace, out);
	text_line(out, "lost", lost.known ? format_count(lost.integer).text : "an unknown number");
	text_line(out, "truncated", trace->truncated ? "yes" : "no");
	vec_for_each(note, &trace->notes)
		if (!note->is_warning)
			text_line(out, "note", trace_string(trace, note->text));

	text_counts(trace, BY_TYPE, "Events by type", out);
	text_counts(trace, BY_CPU, "Events by CPU", out);
	text_counts(trace, BY_BUFFER, "Events by buffer", out);
	text_losses(trace, out);
	text_cost_columns(trace, out);
}

/* Each of the outer object's members has a line. */
static struct buf *member(struct buf *out, const char *key)
{
	return json_spaced_key(out, "\n ", key);
}

static void add_counts(struct buf *out, const struct trace *trace, enum grouping grouping)
{
	event_count_list list = counts(trace, grouping);

	json_open(out, '{');
	vec_for_each(event_count, &list) {
		json_spaced_item(out, " ");
		if (grouping == BY_CPU)
			buf_printf(out, "\"%zu\"", event_count->index);
		else
			json_text(out, event_count->name);
		buf_printf(out, ": %llu", event_count->count);
	}
	json_close(out, '}');
	vec_release(&list);
}

static void add_losses(struct buf *out, const struct trace *trace)
{
	json_open(out, '[');
	vec_for_each(loss, &trace->summary.losses) {
		json_open(json_spaced_item(out, " "), '{');
		json_text(json_spaced_key(out, " ", "buffer"), buffer_name(trace, loss->buffer));
		json_integer_if(json_spaced_key(out, " ", "cpu"), loss->cpu != NO_CPU, loss->cpu);
		json_integer_if(json_spaced_key(out, " ", "count"), loss->count, loss->count);
		json_bool(json_spaced_key(out, " ", "uncounted"), loss->uncounted);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void add_notes(struct buf *out, const struct trace *trace, bool warnings)
{
	json_open(out, '[');
	vec_for_each(note, &trace->notes)
		if (note->is_warning == warnings)
			json_text(json_spaced_item(out, " "), trace_text(trace, note->text));
	json_close(out, ']');
}

void info_json(const struct trace *trace, struct buf *out)
{
	const struct trace_summary *summary = &trace->summary;
	struct trace_trigger trigger = trace_trigger(trace);

	json_open(out, '{');
	json_string(member(out, "format"), trace->format);
	json_string(member(out, "command"), trace_meta(trace, META_COMMAND));
	origin_put_json(out, "\n ", trace);
	json_string(member(out, "kernel"), trace_meta(trace, META_UNAME));
	json_string(member(out, "clock"), trace_meta(trace, META_CLOCK));
	json_integer(member(out, "first_ns"), summary->first_ns);
	json_integer(member(out, "last_ns"), summary->last_ns);
	json_string(member(out, "trigger"), trigger.reason);
	json_integer(member(out, "trigger_ns"), trigger.ns);
	json_integer_if(member(out, "trigger_tid"), trigger.tid != NO_TID, trigger.tid);
	buf_printf(member(out, "events"), "%llu", summary->events);
	json_integer(member(out, "samples"), (s64)summary->by_kind[EVENT_SAMPLE]);
	json_integer(member(out, "wait_stacks"), (s64)summary->wait_stacks);
	json_integer_if(member(out, "lost_events"), trace_knows_lost_events(trace),
			summary->lost_events);
	json_bool(member(out, "truncated"), trace->truncated);
	add_counts(member(out, "events_by_type"), trace, BY_TYPE);
	add_counts(member(out, "events_by_cpu"), trace, BY_CPU);
	add_counts(member(out, "events_by_buffer"), trace, BY_BUFFER);
	add_losses(member(out, "losses"), trace);
	json_string(member(out, "simulated_caches"), trace_meta(trace, META_SIMULATED_CACHES));
	render_cost_columns_json(member(out, "cost_columns"), trace);
	add_notes(member(out, "warnings"), trace, true);
	add_notes(member(out, "notes"), trace, false);
	buf_put_string(out, "}\n");
}
