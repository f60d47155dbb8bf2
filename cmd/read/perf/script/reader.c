// SPDX-License-Identifier: MIT
/* The text of "perf script". An event is sent when the next begins, since its frames follow it. */
#include <ctype.h>

#include "base/alloc.h"
#include "read/ftrace/records.h"
#include "read/io/bad_lines.h"
#include "read/io/lines.h"
#include "read/perf/script/frames.h"
#include "read/perf/script/script.h"

struct script_pass {
	struct source *source;
	struct script_file *file;
	struct lines lines;
	struct perf_sender sender;

	/* The event that waits for its frames: a sample if it has a type, else any record. */
	struct perf_origin origin;
	const struct sampled_event *type;
	u64 period;
	struct record record;
	struct script_frames frames;
	bool has_own_frame; /* from its first line, which the lines below replace */

	u64 events;
	bool has_objects; /* the frames have that column */
	bool is_cut, lacks_flags;
	struct bad_lines titles, unreadable;
};

static enum reader_match script_match(struct text head)
{
	return looks_like_perf_script(head) ? MATCH_CERTAIN : MATCH_NONE;
}

static int script_open(struct source *source)
{
	struct script_file *file = source->state = xnew(struct script_file);
	int ret;

	file->profile.source = source;
	file->records = records_new(source->trace);
	file->cr_only = input_is_cr_only(source->input);
	ret = perf_refuse_live(source) ?: script_survey(file);
	if (!ret)
		perf_profile_finish(&file->profile);
	return ret;
}

static void script_start(struct source *source)
{
	struct script_pass *pass = source->pass;

	pass->source = source;
	pass->file = source->state;
	pass->lines = (struct lines){ .input = source->input, .cr_only = pass->file->cr_only };
	pass->frames = (struct script_frames){ source->trace, &pass->file->profile.stacks };
	perf_sender_start(&pass->sender, &pass->file->profile);
}

static int flush_event(struct script_pass *pass)
{
	const struct sampled_event *type = pass->type;
	struct record record = pass->record;

	pass->type = NULL;
	pass->record.type = NULL;
	pass->has_own_frame = false;
	if (type && !pass->frames.frames.count)
		script_frames_add(&pass->frames, &(struct script_frame){ 0 });
	if (type)
		return perf_send_sample(&pass->sender, &pass->origin, type, pass->period,
					script_frames_take(&pass->frames));
	if (record.type)
		return perf_send_tracepoint(&pass->sender, &pass->origin, &record,
					    script_frames_take(&pass->frames));
	return 0;
}

static void reject_line(struct script_pass *pass, struct text text)
{
	bad_lines_add(pass->events ? &pass->unreadable : &pass->titles, pass->lines.number,
		      text_trim(text));
	pass->is_cut = pass->lines.unterminated;
}

/* A frame that is cut short could pass for a whole one with another name. */
static void add_frame(struct script_pass *pass, const struct script_frame *frame)
{
	pass->is_cut = pass->lines.unterminated && pass->has_objects && !frame->has_object_column;
	pass->has_objects = frame->has_object_column;
	if (!pass->is_cut &&
	    (pass->type || (pass->record.type &&
			    perf_switches_begins_wait(&pass->sender.switches, &pass->record))))
		script_frames_add(&pass->frames, frame);
}

/* For these two it matters whether they come from an interrupt. */
static void note_missing_flags(struct script_pass *pass, struct text name)
{
	struct trace *trace = pass->source->trace;

	pass->lacks_flags = text_take_prefix(&name, "sched_wak");
	if (pass->lacks_flags || text_take_suffix(&name, "fence_signaled"))
		trace_set_meta(trace, META_NO_IRQ_FLAGS, text_of("yes"));
	if (pass->lacks_flags)
		trace_note(
			trace,
			"this text has no interrupt flags, so it cannot tell whether a thread or an interrupt woke another; the perf.data has them");
}

static bool is_tracepoint_name(struct text name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!isgraph((u8)name.ptr[i]))
			return false;
	return name.len;
}

/* Returns 0, or what records_make() does. */
static int begin_tracepoint(struct script_pass *pass, const struct script_line *line)
{
	const struct event_line fields = { .tid = line->origin.tid,
					   .name = line->name,
					   .payload = line->rest };

	if (!is_tracepoint_name(line->name))
		return -EINVAL;
	if (!pass->lacks_flags)
		note_missing_flags(pass, line->name);
	return records_make(pass->file->records, &fields, &pass->record);
}

static int begin_sample(struct script_pass *pass, const struct script_line *line)
{
	struct script_frame frame;

	pass->type = script_type_of(pass->file, line);
	if (!pass->type)
		return -EINVAL;
	pass->period = line->period;
	pass->has_own_frame = script_last_frame_parse(line->rest, &frame);
	if (pass->has_own_frame)
		add_frame(pass, &frame);
	return 0;
}

static int begin_event(struct script_pass *pass, struct text text, const struct script_line *line)
{
	int ret = flush_event(pass);

	if (ret)
		return ret;
	pass->events++;
	pass->origin = line->origin;
	if (!time_within_limit(line->origin.ts))
		ret = -EINVAL;
	else if (line->kind != SCRIPT_RECORD)
		ret = (line->kind == SCRIPT_SAMPLE ? begin_sample : begin_tracepoint)(pass, line);
	if (ret == -E2BIG)
		return error_set(pass->source->err, ret,
				 "line %llu is beyond the limit of %d types of event",
				 pass->lines.number, RECORD_TYPES_MAX);
	if (ret) {
		reject_line(pass, text);
		return 0;
	}
	ret = perf_send_thread(&pass->sender, &line->origin, line->comm);
	return ret || line->kind != SCRIPT_RECORD ? ret : script_send_record(&pass->sender, line);
}

/* A comment, a line of source code, or a record with no thread or time. */
static bool is_chatter(struct text text)
{
	text = text_trim(text);
	return !text.len || text_take_prefix(&text, "#") || text_take_prefix(&text, "|") ||
	       text_take_prefix(&text, "PERF_RECORD_");
}

static int take_line(struct script_pass *pass, struct text text)
{
	struct text comment = text;
	struct script_source source;
	struct script_frame frame;
	struct script_line line;

	if (text_find(text, ":") && !text_take_prefix(&comment, "# ") &&
	    script_line_parse(text, &line))
		return begin_event(pass, text, &line);
	if (is_chatter(text))
		return 0;
	if (pass->events && script_source_parse(text, &source)) {
		script_frames_set_source(&pass->frames, &source);
	} else if (pass->events && char_is_blank(text.ptr[0]) && script_frame_parse(text, &frame)) {
		if (pass->has_own_frame)
			pass->frames.frames.count = 0;
		pass->has_own_frame = false;
		add_frame(pass, &frame);
	} else {
		reject_line(pass, text);
	}
	return 0;
}

static int finish(struct script_pass *pass)
{
	struct source *source = pass->source;

	bad_lines_report(&pass->unreadable, source);
	if (pass->is_cut)
		source_damaged(source, "it is cut short in the middle of a line");
	bad_lines_note_titles(&pass->titles, source);
	return flush_event(pass) ?: perf_sender_finish(&pass->sender);
}

static int script_step(struct source *source)
{
	struct script_pass *pass = source->pass;

	for (int i = 0; i < STEP_RECORDS; i++) {
		struct text line;
		int ret = lines_next(&pass->lines, &line, source->err);

		if (ret <= 0)
			return ret ?: finish(pass);
		ret = take_line(pass, line);
		if (ret < 0)
			return ret;
	}
	return 1;
}

static void script_stop(struct source *source)
{
	struct script_pass *pass = source->pass;

	lines_release(&pass->lines);
	perf_sender_release(&pass->sender);
	script_frames_release(&pass->frames);
}

static void script_close(struct source *source)
{
	struct script_file *file = source->state;

	perf_profile_release(&file->profile);
	map_release(&file->types, NULL);
	records_free(file->records);
	free(file);
}

static const struct reader perf_script_reader = {
	.name = "perf-script",
	.match = script_match,
	.open = script_open,
	.pass_size = sizeof(struct script_pass),
	.start = script_start,
	.step = script_step,
	.stop = script_stop,
	.close = script_close,
};
REGISTER(readers, perf_script_reader);
