// SPDX-License-Identifier: MIT
#include "report/info.h"

#include "base/escape.h"
#include "base/units.h"
#include "report/render.h"

#define LABEL_WIDTH 10
#define COUNT_WIDTH 13

/* How many events there are of one type, or from one CPU or buffer. */
struct tally {
	struct text name; /* none for a CPU */
	size_t index;
	u64 count;
};

typedef VEC(struct tally) tally_list;

enum grouping { BY_TYPE, BY_CPU, BY_BUFFER };

static struct text buffer_name(const struct trace *trace, size_t index)
{
	return text_of(index ? trace_string(trace, trace->buffers.items[index]) : "");
}

static int most_first(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return a->count != b->count ? compare(b->count, a->count) : text_compare(a->name, b->name);
}

static tally_list tallies_of(const u64 *counts, size_t length)
{
	tally_list list = { 0 };

	for (size_t i = 0; i < length; i++)
		if (counts[i])
			vec_push(&list, (struct tally){ .index = i, .count = counts[i] });
	return list;
}

static tally_list tallies(const struct trace *trace, enum grouping grouping)
{
	const struct facts *facts = &trace->facts;
	tally_list list;

	if (grouping == BY_CPU)
		return tallies_of(facts->by_cpu.items, facts->by_cpu.count);
	if (grouping == BY_BUFFER) {
		list = tallies_of(facts->by_buffer.items, facts->by_buffer.count);
		vec_for_each(tally, &list)
			tally->name = buffer_name(trace, tally->index);
		return list;
	}
	list = tallies_of(facts->by_type.items, facts->by_type.count);
	vec_for_each(tally, &list)
		tally->name = text_of(trace_string(trace, (str_id)tally->index));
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

static void text_times(const struct facts *facts, struct buf *out)
{
	if (facts->first_ns == TIME_UNKNOWN) {
		text_line(out, "time", "no timeline");
		return;
	}
	buf_printf(out, "%-*s%s, from %s to %s\n", LABEL_WIDTH, "time",
		   format_duration(facts->last_ns - facts->first_ns).text,
		   format_timestamp(facts->first_ns).text, format_timestamp(facts->last_ns).text);
}

static void text_tallies(const struct trace *trace, enum grouping grouping, const char *title,
			 struct buf *out)
{
	tally_list list = tallies(trace, grouping);

	/* Without instances there is nothing to tell apart. */
	if (grouping == BY_BUFFER && list.count == 1 && !list.items[0].index)
		list.count = 0;
	if (list.count)
		buf_printf(out, "\n%s\n", title);
	vec_for_each(tally, &list) {
		buf_printf(out, "%*s  ", COUNT_WIDTH, format_count((s64)tally->count).text);
		if (grouping == BY_CPU)
			buf_printf(out, "CPU %zu", tally->index);
		else if (grouping == BY_BUFFER && !tally->index)
			buf_put_string(out, "(top level)");
		else
			escape_terminal(out, tally->name);
		buf_put_byte(out, '\n');
	}
	vec_release(&list);
}

static void text_losses(const struct trace *trace, struct buf *out)
{
	if (trace->facts.losses.count)
		buf_put_string(out, "\nLost events\n");
	vec_for_each(loss, &trace->facts.losses) {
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
	text_line(out, "kernel", trace_meta(trace, META_UNAME));
	text_line(out, "clock", trace_meta(trace, META_CLOCK) ?: "unknown");
	text_times(&trace->facts, out);
	text_line(out, "events", format_count((s64)trace->facts.events).text);
	text_line(out, "lost", lost.known ? format_count(lost.integer).text : "an unknown number");
	text_line(out, "truncated", trace->truncated ? "yes" : "no");
	vec_for_each(note, &trace->notes)
		if (!note->is_warning)
			text_line(out, "note", trace_string(trace, note->text));

	text_tallies(trace, BY_TYPE, "Events by type", out);
	text_tallies(trace, BY_CPU, "Events by CPU", out);
	text_tallies(trace, BY_BUFFER, "Events by buffer", out);
	text_losses(trace, out);
	text_cost_columns(trace, out);
}

/* Each of these appends what comes before a value, then the value, which may be null. */
static void json_string(struct buf *out, const char *before, struct text value)
{
	buf_put_string(out, before);
	if (value.ptr)
		escape_json(out, value);
	else
		buf_put_string(out, "null");
}

static void json_integer(struct buf *out, const char *before, struct cell value)
{
	buf_put_string(out, before);
	if (value.known)
		render_integer(out, value.integer);
	else
		buf_put_string(out, "null");
}

static void json_bool(struct buf *out, const char *before, bool value)
{
	buf_printf(out, "%s%s", before, value ? "true" : "false");
}

static void json_tallies(const struct trace *trace, enum grouping grouping, const char *key,
			 struct buf *out)
{
	tally_list list = tallies(trace, grouping);

	buf_printf(out, ",\n \"%s\": {", key);
	vec_for_each(tally, &list) {
		const char *separator = tally == list.items ? "" : ", ";

		if (grouping == BY_CPU)
			buf_printf(out, "%s\"%zu\"", separator, tally->index);
		else
			json_string(out, separator, tally->name);
		buf_printf(out, ": %llu", tally->count);
	}
	buf_put_byte(out, '}');
	vec_release(&list);
}

static void json_losses(const struct trace *trace, struct buf *out)
{
	buf_put_string(out, ",\n \"losses\": [");
	vec_for_each(loss, &trace->facts.losses) {
		buf_put_string(out, loss == trace->facts.losses.items ? "" : ", ");
		json_string(out, "{\"buffer\": ", buffer_name(trace, loss->buffer));
		json_integer(out, ", \"cpu\": ", cell_int_if(loss->cpu != NO_CPU, loss->cpu));
		json_integer(out, ", \"count\": ", cell_int_if(loss->count, loss->count));
		json_bool(out, ", \"uncounted\": ", loss->uncounted);
		buf_put_byte(out, '}');
	}
	buf_put_byte(out, ']');
}

static void json_cost_columns(const struct trace *trace, struct buf *out)
{
	buf_put_string(out, ",\n \"cost_columns\": [");
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		buf_put_string(out, i ? ",\n  " : "");
		json_string(out, "{\"name\": ", trace_text(trace, column->name));
		json_string(out, ", \"title\": ", trace_text(trace, column->title));
		json_string(out, ", \"source\": ", text_of(cost_source_name(column->source)));
		json_string(out, ", \"formula\": ", trace_text(trace, column->formula));
		json_bool(out, ", \"estimated\": ", column->estimated);
		buf_put_byte(out, '}');
	}
	buf_put_byte(out, ']');
}

static void json_notes(const struct trace *trace, bool warnings, struct buf *out)
{
	const char *separator = "";

	buf_printf(out, ",\n \"%s\": [", warnings ? "warnings" : "notes");
	vec_for_each(note, &trace->notes) {
		if (note->is_warning != warnings)
			continue;
		json_string(out, separator, trace_text(trace, note->text));
		separator = ", ";
	}
	buf_put_byte(out, ']');
}

void info_json(const struct trace *trace, struct buf *out)
{
	json_string(out, "{\"format\": ", text_of(trace->format));
	json_string(out, ",\n \"command\": ", text_of(trace_meta(trace, META_COMMAND)));
	json_string(out, ",\n \"kernel\": ", text_of(trace_meta(trace, META_UNAME)));
	json_string(out, ",\n \"clock\": ", text_of(trace_meta(trace, META_CLOCK)));
	json_integer(out, ",\n \"first_ns\": ", cell_int(trace->facts.first_ns));
	json_integer(out, ",\n \"last_ns\": ", cell_int(trace->facts.last_ns));
	buf_printf(out, ",\n \"events\": %llu", trace->facts.events);
	json_integer(out, ",\n \"lost_events\": ", lost_events_cell(trace));
	json_bool(out, ",\n \"truncated\": ", trace->truncated);
	json_tallies(trace, BY_TYPE, "events_by_type", out);
	json_tallies(trace, BY_CPU, "events_by_cpu", out);
	json_tallies(trace, BY_BUFFER, "events_by_buffer", out);
	json_losses(trace, out);
	json_cost_columns(trace, out);
	json_notes(trace, true, out);
	json_notes(trace, false, out);
	buf_put_string(out, "}\n");
}
