// SPDX-License-Identifier: MIT
#include "query/rows.h"

#include "base/alloc.h"
#include "base/json.h"
#include "report/report.h"
#include "trace/origin.h"

/* The state of one table's rows. */
struct row_writer {
	struct renderer renderer; /* for a view */
	const struct row_source *source;
	struct row_sink *sink;
	size_t table;
};

struct cause_writer {
	struct frame_listener listener;
	struct row_writer rows;
	struct explanation explanation;
};

static struct buf *key(struct buf *json, const char *name)
{
	return json_spaced_key(json, " ", name);
}

static void begin_row(const struct row_writer *writer, struct buf *json)
{
	json->len = 0;
	buf_printf(json, "{\"capture\": \"" CAPTURE_ID_FORMAT "\"", writer->source->digest);
}

/* SQLite would end the text there, so in every engine a NUL is what a stray byte is. */
static void replace_nuls(struct buf *json)
{
	static const char nul[] = "\\u0000", replacement[] = "\\ufffd";

	buf_string(json);
	for (char *at = json->data; (at = strchr(at, '\\')); at += 2)
		if (!strncmp(at, nul, strlen(nul)))
			memcpy(at, replacement, sizeof(replacement) - 1);
}

static void end_row(const struct row_writer *writer, struct buf *json)
{
	buf_put_string(json, "}\n");
	replace_nuls(json);
	writer->sink->put(writer->sink, writer->table, buf_text(json));
}

static void write_view_row(struct table *table, const struct row *row)
{
	const struct row_writer *writer =
		container_of(table->options.renderer, struct row_writer, renderer);

	begin_row(writer, &table->line);
	buf_put_string(&table->line, ", ");
	render_members_json(table, row);
	end_row(writer, &table->line);
}

/* Rows have nothing before or after them. */
static void write_nothing(struct table *table)
{
}

static int write_views(const struct row_source *source, struct row_sink *sink)
{
	const struct schema *schema = &source->options->schema;
	struct row_writer *writers = xcalloc(schema->tables.count, sizeof(*writers));
	struct report report = REPORT_INIT;
	VEC(struct report_item) items = { 0 };
	int ret;

	report.capture = source->capture;
	report.model = source->options->explain.model;
	report.selection.trace = capture_trace(source->capture);
	report.options.filters_path = source->options->filters_path;
	for (size_t i = 0; i < schema->tables.count; i++) {
		const struct sql_table *table = &schema->tables.items[i];

		if (!table->view || !table->wanted)
			continue;
		writers[i] = (struct row_writer){
			{ .begin = write_nothing, .row = write_view_row, .end = write_nothing },
			source,
			sink,
			i
		};
		vec_push(&items, (struct report_item){ table->view, { &writers[i].renderer } });
	}
	ret = items.count ? report_run(&report, items.items, items.count, source->err) : 0;
	vec_release(&items);
	free(writers);
	return ret;
}

static void write_frame_causes(struct frame_listener *listener, const struct slow_frame *frame)
{
	struct cause_writer *writer = container_of(listener, struct cause_writer, listener);
	struct buf json = { 0 };

	vec_for_each(cause, &frame->causes) {
		begin_row(&writer->rows, &json);
		json_integer(key(&json, "frame"), (s64)frame->name.index);
		json_text(key(&json, "frame_set"),
			  trace_text(writer->explanation.trace, frame->name.set));
		json_integer(key(&json, "frame_start_ns"), frame->start_ns);
		json_integer(key(&json, "frame_duration_ns"), frame->duration_ns);
		json_integer(key(&json, "frame_median_ns"), frame->median_ns);
		json_bool(key(&json, "is_main"), cause == frame_main_cause(frame));
		cause_put_json(&json, &writer->explanation, cause);
		end_row(&writer->rows, &json);
	}
	buf_release(&json);
}

/* Or a capture that is slow throughout would pass for one that is never slow. */
static void warn_of_typical_frames(const struct explanation *explanation)
{
	u64 count = 0;

	vec_for_each(group, &explanation->groups)
		if ((*group)->is_typical)
			count += (*group)->frame_count;
	if (count)
		trace_warn(
			explanation->trace,
			"a typical frame is over the limit, so the causes table leaves out %llu of %llu slow frames; explain says where their time goes",
			count, explanation->outlier_count);
}

static int write_causes(const struct row_source *source, struct row_sink *sink)
{
	struct cause_writer writer = {
		.listener = { write_frame_causes },
		.rows = { .source = source, .sink = sink, .table = TABLE_CAUSES },
	};
	struct explain_options options = source->options->explain;
	int ret;

	options.frame = -1;
	options.wants_groups = true;
	options.listener = &writer.listener;
	ret = explain_capture(source->capture, &options, &writer.explanation, source->err);
	if (ret >= 0)
		warn_of_typical_frames(&writer.explanation);
	explanation_release(&writer.explanation);
	return ret;
}

static void write_capture(const struct row_source *source, struct row_sink *sink)
{
	const struct row_writer writer = { .source = source,
					   .sink = sink,
					   .table = TABLE_CAPTURES };
	const struct trace *trace = capture_trace(source->capture);
	struct buf json = { 0 };

	begin_row(&writer, &json);
	json_string(key(&json, "path"), source->path);
	origin_put_json(&json, " ", trace);
	json_string(key(&json, "format"), trace->format);
	json_string(key(&json, "command"), trace_meta(trace, META_COMMAND));
	json_string(key(&json, "kernel"), trace_meta(trace, META_UNAME));
	json_integer(key(&json, "first_ns"), trace->summary.first_ns);
	json_integer(key(&json, "last_ns"), trace->summary.last_ns);
	json_integer(key(&json, "events"), (s64)trace->summary.events);
	json_integer_if(key(&json, "lost_events"), trace_knows_lost_events(trace),
			trace->summary.lost_events);
	json_bool(key(&json, "truncated"), trace->truncated);
	json_open(key(&json, "warnings"), '[');
	vec_for_each(note, &trace->notes)
		if (note->is_warning)
			json_text(&json, trace_text(trace, note->text));
	json_close(&json, ']');
	end_row(&writer, &json);
	buf_release(&json);
}

static int refuse_truncated(const struct row_source *source)
{
	const struct trace *trace = capture_trace(source->capture);
	struct buf warnings = { 0 };

	vec_for_each(note, &trace->notes)
		if (note->is_warning)
			buf_printf(&warnings, "; %s", trace_string(trace, note->text));
	error_describe(source->err, -EBADMSG, "it is truncated or damaged%s",
		       buf_string(&warnings));
	buf_release(&warnings);
	return error_hint(source->err, "--keep-truncated takes what can be read of it");
}

int row_source_open(struct row_source *source)
{
	struct capture_options input = { .paths = &source->path, .count = 1, .one_thread = true };
	int ret = capture_open(&input, &source->capture, source->err);

	return ret < 0 ? ret : capture_digest(source->capture, &source->digest);
}

int row_source_read(struct row_source *source, struct row_sink *sink)
{
	const struct rows_options *options = source->options;
	struct trace *trace = capture_trace(source->capture);
	int ret = capture_scan(source->capture);

	if (ret < 0)
		return ret;
	if (trace->truncated && !options->keeps_truncated)
		return refuse_truncated(source);
	origin_set_tags(trace, options->tags, options->tag_count);
	ret = write_views(source, sink);
	if (ret >= 0 && options->schema.tables.items[TABLE_CAUSES].wanted)
		ret = write_causes(source, sink);
	if (ret >= 0)
		write_capture(source, sink);
	return ret;
}
