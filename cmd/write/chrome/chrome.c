// SPDX-License-Identifier: MIT
/*
 * Chrome's trace event JSON, in its object form with one event per line.
 *
 * Of a B and an E of one time, speedscope takes the B first if they agree in name and arguments,
 * so every E has "args", if only empty. Otherwise it takes the E first, so a slice of no length
 * is an instant.
 */
#include <math.h>

#include "base/escape.h"
#include "write/chrome/system_events.h"
#include "write/tracks/tracks.h"
#include "write/writer.h"

/* The format has only processes and threads, so other tracks pose as those, above any real id. */
#define POSING_IDS 0x70000000

/* How much text of one instant waits for the ends of its blocks; see close_empty_block(). */
#define HELD_BYTES_MAX (64 << 10)

struct held_begin {
	u64 serial;
	size_t phase_at, args_end_at; /* in line: its letter, and where more arguments would go */
	bool has_args;
};

struct chrome_writer {
	struct track_format format;
	struct trace *trace;
	FILE *out;
	s64 shift_ns;
	struct buf line; /* more than one, while there are held begins */
	VEC(struct held_begin) held;
	s64 held_ns;
	bool for_speedscope;
	const char *separator;
};

static struct chrome_writer *chrome_of(struct track_format *format)
{
	return container_of(format, struct chrome_writer, format);
}

static s64 pid_of(const struct track *track)
{
	while (track->parent)
		track = track->parent;
	return track->kind == TRACK_PROCESS ? task_distinct_id(track->process) :
					      (s64)POSING_IDS + track->id;
}

static s64 tid_of(const struct track *track)
{
	if (track->kind == TRACK_LANE)
		return (s64)POSING_IDS + track->id;
	return track->kind == TRACK_THREAD ? task_distinct_id(track->thread) : pid_of(track);
}

static void event_open(struct chrome_writer *chrome, char phase, struct text name, s64 pid, s64 tid)
{
	buf_printf(&chrome->line,
		   "%s{\"ph\":\"%c\",\"pid\":%lld,\"tid\":%lld,\"name\":", chrome->separator, phase,
		   pid, tid);
	escape_json(&chrome->line, name);
	chrome->separator = ",\n";
}

static void put_category_and_time(struct chrome_writer *chrome, enum category category, s64 ts)
{
	ts = max(ts + chrome->shift_ns, 0);
	buf_printf(&chrome->line, ",\"cat\":\"%s\",\"ts\":%lld.%03lld", category_name(category),
		   ts / NSEC_PER_USEC, ts % NSEC_PER_USEC);
}

static void write_line(struct chrome_writer *chrome, const char *ending)
{
	buf_put_string(&chrome->line, ending);
	if (chrome->held.count && chrome->line.len < HELD_BYTES_MAX)
		return;
	chrome->held.count = 0;
	fwrite_unlocked(chrome->line.data, 1, chrome->line.len, chrome->out);
	chrome->line.len = 0;
}

static void write_name(struct chrome_writer *chrome, const char *what, const struct track *track)
{
	event_open(chrome, 'M', text_of(what), pid_of(track), tid_of(track));
	buf_put_string(&chrome->line, ",\"args\":{\"name\":");
	escape_json(&chrome->line, trace_text(chrome->trace, track->name));
	write_line(chrome, "}}");
}

/* Async events say which thread began them, and viewers make their tracks. */
static bool holds_async_events(const struct track *track)
{
	return track->kind == TRACK_LANE &&
	       (track->category == CATEGORY_BLOCK || track->category == CATEGORY_GPU_ZONE);
}

static void on_track(struct track_format *self, const struct track *track)
{
	if (!track->name || track->kind == TRACK_COUNTER || holds_async_events(track))
		return;
	if (!track->parent)
		write_name(chrome_of(self), "process_name", track);
	if (track->kind == TRACK_THREAD || track->kind == TRACK_LANE)
		write_name(chrome_of(self), "thread_name", track);
}

/* The members of an object, without its braces. */
static void put_members(const struct trace *trace, const struct slice *slice, struct buf *out)
{
	for (size_t i = 0; i < slice->arg_count; i++) {
		const struct arg *arg = &slice->args[i];

		if (i)
			buf_put_byte(out, ',');
		escape_json(out, trace_text(trace, arg->key));
		buf_put_byte(out, ':');
		if (arg->type == ARG_FLAG)
			buf_put_string(out, "true");
		else if (arg->type == ARG_INTEGER)
			buf_printf(out, "%lld",
				   arg->thread ? task_distinct_id(arg->thread) : arg->integer);
		else if (arg->type == ARG_NAME)
			escape_json(out, trace_text(trace, arg->name));
		else
			escape_json(out, arg->text);
	}
}

static void put_args(const struct trace *trace, const struct slice *slice, struct buf *out)
{
	buf_put_string(out, ",\"args\":{");
	put_members(trace, slice, out);
	buf_put_byte(out, '}');
}

static void slice_event_open(struct chrome_writer *chrome, const struct slice *slice, char phase,
			     s64 ts)
{
	bool async = holds_async_events(slice->track);

	event_open(chrome, phase, slice_name(chrome->trace, slice), pid_of(slice->track),
		   async ? task_distinct_id(slice->span->thread->task) : tid_of(slice->track));
	put_category_and_time(chrome, slice->category, ts);
	if (async)
		buf_printf(&chrome->line, ",\"id2\":{\"local\":\"0x%llx\"}",
			   span_root(slice->span)->serial);
}

/* speedscope takes the arguments of a B for part of the name, which splits a block by them. */
static bool has_args(const struct chrome_writer *chrome, const struct slice *slice, char phase)
{
	return phase == 'E' || (slice->arg_count && !(phase == 'B' && chrome->for_speedscope));
}

static void write_slice_event(struct chrome_writer *chrome, const struct slice *slice, char phase,
			      s64 ts)
{
	slice_event_open(chrome, slice, phase, ts);
	if (has_args(chrome, slice, phase))
		put_args(chrome->trace, slice, &chrome->line);
	write_line(chrome, phase == 'i' ? ",\"s\":\"t\"}" : "}");
}

/* Without a binding point, a flow ends at the track's next slice. */
static void write_flow(struct chrome_writer *chrome, const struct slice *slice, u64 flow,
		       char phase, bool binds_to_enclosing)
{
	event_open(chrome, phase, text_of("GPU job"), pid_of(slice->track), tid_of(slice->track));
	put_category_and_time(chrome, CATEGORY_GPU_SUBMIT, slice->start_ns);
	buf_printf(&chrome->line, ",\"id\":%llu", flow);
	write_line(chrome, binds_to_enclosing ? ",\"bp\":\"e\"}" : "}");
}

/* A flow cannot start from an instant. This B and E agree, which gets them in order. */
static void on_flow(struct track_format *self, const struct slice *submit, u64 flow)
{
	struct chrome_writer *chrome = chrome_of(self);

	if (!submit->depth) {
		slice_event_open(chrome, submit, 'B', submit->start_ns);
		write_line(chrome, "}");
	}
	write_flow(chrome, submit, flow, 's', false);
	if (!submit->depth) {
		slice_event_open(chrome, submit, 'E', submit->end_ns);
		write_line(chrome, "}");
	}
}

/* The B stays in line while more may happen at its time. */
static void write_block_begin(struct chrome_writer *chrome, const struct slice *slice)
{
	struct held_begin begin = { slice->span->serial, .has_args = has_args(chrome, slice, 'B') };

	if (slice->start_ns != chrome->held_ns) {
		chrome->held.count = 0;
		write_line(chrome, "");
	}
	chrome->held_ns = slice->start_ns;
	begin.phase_at = chrome->line.len + strlen(chrome->separator) + strlen("{\"ph\":\"");
	slice_event_open(chrome, slice, 'B', slice->start_ns);
	if (begin.has_args)
		put_args(chrome->trace, slice, &chrome->line);
	begin.args_end_at = chrome->line.len - begin.has_args;
	vec_push(&chrome->held, begin);
	write_line(chrome, "}");
}

static void add_args_of_end(struct chrome_writer *chrome, const struct held_begin *begin,
			    const struct slice *end)
{
	struct buf *line = &chrome->line, more = { 0 };
	size_t at = begin->args_end_at;

	if (begin->has_args) {
		buf_put_byte(&more, ',');
		put_members(chrome->trace, end, &more);
	} else {
		put_args(chrome->trace, end, &more);
	}
	buf_reserve(line, more.len);
	memmove(line->data + at + more.len, line->data + at, line->len - at);
	memcpy(line->data + at, more.data, more.len);
	line->len += more.len;
	vec_for_each(later, &chrome->held) {
		if (later > begin) {
			later->phase_at += more.len;
			later->args_end_at += more.len;
		}
	}
	buf_release(&more);
}

/* Turns its B into an instant, which Perfetto and our reader take for an empty block. */
static bool close_empty_block(struct chrome_writer *chrome, const struct slice *slice)
{
	if (slice->end_ns != slice->start_ns)
		return false;
	for (size_t i = chrome->held.count; i--;) {
		const struct held_begin *begin = &chrome->held.items[i];

		if (begin->serial != slice->span->serial)
			continue;
		chrome->line.data[begin->phase_at] = 'i';
		if (slice->arg_count)
			add_args_of_end(chrome, begin, slice);
		return true;
	}
	return false;
}

/* A frame, a job or a wait. Its end is known by now, and adds no arguments. */
static void write_lane_begin(struct chrome_writer *chrome, const struct slice *slice)
{
	bool is_empty = slice->end_ns == slice->start_ns;

	if (!is_empty)
		write_slice_event(chrome, slice, 'B', slice->start_ns);
	if (slice->flow)
		write_flow(chrome, slice, slice->flow, 'f', !is_empty);
	if (is_empty)
		write_slice_event(chrome, slice, 'i', slice->start_ns);
}

static void on_begin(struct track_format *self, const struct slice *slice)
{
	struct chrome_writer *chrome = chrome_of(self);

	if (holds_async_events(slice->track))
		write_slice_event(chrome, slice, 'b', slice->start_ns);
	else if (slice->track->kind == TRACK_THREAD)
		write_block_begin(chrome, slice);
	else
		write_lane_begin(chrome, slice);
}

static void on_end(struct track_format *self, const struct slice *slice)
{
	struct chrome_writer *chrome = chrome_of(self);

	if (holds_async_events(slice->track))
		write_slice_event(chrome, slice, 'e', slice->end_ns);
	else if (slice->track->kind == TRACK_THREAD ? !close_empty_block(chrome, slice) :
						      slice->end_ns != slice->start_ns)
		write_slice_event(chrome, slice, 'E', slice->end_ns);
}

static void on_instant(struct track_format *self, const struct slice *slice)
{
	write_slice_event(chrome_of(self), slice, 'i', slice->start_ns);
}

static void on_sample(struct track_format *self, const struct counter_sample *sample)
{
	struct chrome_writer *chrome = chrome_of(self);
	const struct track *track = sample->track;

	if (sample->is_real && !isfinite(sample->real)) {
		trace_warn(chrome->trace, "JSON has no infinity or NaN; such values are left out");
		return;
	}
	event_open(chrome, 'C', trace_text(chrome->trace, track->name), pid_of(track),
		   tid_of(track));
	put_category_and_time(chrome, track->category, sample->ts);
	if (sample->is_real)
		buf_printf(&chrome->line, ",\"args\":{\"value\":%.17g", sample->real);
	else
		buf_printf(&chrome->line, ",\"args\":{\"value\":%lld", sample->value);
	write_line(chrome, "}}");
}

static void put_warnings(struct chrome_writer *chrome)
{
	const char *separator = "";

	buf_put_string(&chrome->line, ",\"tracemark_warnings\":[");
	vec_for_each(note, &chrome->trace->notes) {
		if (!note->is_warning)
			continue;
		buf_put_string(&chrome->line, separator);
		escape_json(&chrome->line, trace_text(chrome->trace, note->text));
		separator = ",";
	}
	buf_put_byte(&chrome->line, ']');
}

/* Lists the measured cost columns, by which our reader tells costs from other arguments. */
static void write_header(struct chrome_writer *chrome)
{
	const struct trace *trace = chrome->trace;
	const char *separator = "";

	buf_put_string(&chrome->line,
		       "{\"otherData\":{\"generator\":\"tracemark\",\"cost_columns\":{");
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		if (column->source == COST_DERIVED)
			continue;
		buf_put_string(&chrome->line, separator);
		escape_json(&chrome->line, trace_text(trace, column->name));
		buf_printf(&chrome->line, ":\"%s\"", cost_source_name(column->source));
		separator = ",";
	}
	buf_put_byte(&chrome->line, '}');
	put_warnings(chrome);
	write_line(chrome, "},\n\"traceEvents\":[");
}

static int write_document(struct chrome_writer *chrome, struct conversion *conversion,
			  struct model *model, struct system_events *system)
{
	struct tracks *tracks = tracks_new(model, &chrome->format);
	int ret;

	write_header(chrome);
	ret = model_run(model, conversion->capture, REPLAY_RAW);
	tracks_finish(tracks);
	tracks_free(tracks);
	if (ret < 0)
		return ret;
	chrome->held.count = 0;
	write_line(chrome, "\n]");
	ret = system_events_write(system, chrome->out, conversion->err);
	write_line(chrome, "}\n");
	return ret;
}

static void warn_of_reused_ids(struct trace *trace)
{
	bool repeats = false;

	if (!trace->tasks.earlier.count)
		return;
	trace_warn(
		trace,
		"this format has one thread for an id, so %d is added to an id each time that it is used again; a .pftrace keeps the real ids",
		DISTINCT_ID_STEP);
	map_for_each(slot, &trace->tasks.latest)
		repeats |= ((const struct task *)slot->value)->generation >= DISTINCT_IDS_MAX;
	if (repeats)
		trace_warn(trace, "more than %d threads had one id, so some of them are merged",
			   DISTINCT_IDS_MAX);
}

static int chrome_write(struct conversion *conversion)
{
	struct chrome_writer chrome = {
		.format = { .track = on_track,
			    .begin = on_begin,
			    .end = on_end,
			    .instant = on_instant,
			    .sample = on_sample,
			    .flow = on_flow,
			    .max_depth = LIMIT_NESTING },
		.trace = conversion->trace,
		.out = conversion->out,
		.shift_ns = tracks_shift_ns(conversion->trace),
		.for_speedscope = conversion->for_speedscope,
		.separator = "\n",
	};
	struct model *model = model_new(conversion->trace, &conversion->model, conversion->err);
	struct system_events *system = NULL;
	int ret;

	warn_of_reused_ids(conversion->trace);
	writer_warn_of_stacks(conversion->trace, "Chrome JSON");
	writer_warn_of_lines(conversion->trace, "Chrome JSON");
	ret = system_events_open(model, chrome.shift_ns, &system, conversion->err);
	if (ret == 0)
		ret = write_document(&chrome, conversion, model, system);
	system_events_close(system);
	model_free(model);
	buf_release(&chrome.line);
	vec_release(&chrome.held);
	return ret;
}

static const struct writer chrome_writer = {
	.name = "chrome",
	.extensions = { ".json" },
	.summary = "Chrome's trace events, for Perfetto, or with --speedscope for speedscope",
	.write = chrome_write,
};
REGISTER(writers, chrome_writer);
