// SPDX-License-Identifier: MIT
/* What a frame is, by the options and the capture; and what to say if there is none. */
#include "base/alloc.h"
#include "model/frame_hint.h"
#include "model/frame_meter.h"
#include "model/internal.h"

#define SETS_IN_HINT 8

static u64 count_spans(const struct trace *trace, const char *name)
{
	str_id id = strtab_find(&trace->strings, text_of(name));

	return id ? trace_span_count(trace, id) : 0;
}

/* One mark alone makes no frame. */
static size_t count_sets(const struct trace *trace)
{
	size_t count = 0;

	vec_for_each(marks, &trace->summary.marks_by_set)
		count += *marks > 1;
	return count;
}

static enum frame_source source_of(const struct trace *trace, const struct model_options *options)
{
	if (options->frame_block)
		return FRAMES_BLOCKS;
	if (options->frame_between)
		return FRAMES_BETWEEN;
	if (options->frame_wakeups)
		return FRAMES_WAKEUPS;
	if (options->frame_set || !trace->summary.complete || count_sets(trace))
		return FRAMES_MARKS;
	if (count_spans(trace, FRAME_NAME))
		return FRAMES_BLOCKS;
	if (trace_has(trace, EVENT_FRAME))
		return FRAMES_MARKS;
	return trace_has(trace, EVENT_VBLANK) ? FRAMES_VBLANKS : FRAMES_NONE;
}

/* Kernel records slow a pass down, so they are asked for only if some may match. */
static bool may_match_records(const struct trace *trace, const char *pattern)
{
	const char *colon = strchr(pattern, ':');

	for (str_id name = 1; name < trace->summary.by_type.count; name++)
		if (trace->summary.by_type.items[name] &&
		    name_matches(colon ? colon + 1 : pattern, trace_text(trace, name)))
			return true;
	return false;
}

void frames_choose_source(struct model *model)
{
	const struct model_options *options = &model->options;
	const char *pattern = options->frame_block ?: options->frame_between;
	struct frame_state *frames = &model->frames;
	struct trace *trace = model->trace;

	frames->source = source_of(trace, options);
	frames->set = options->frame_set && *options->frame_set ?
			      trace_intern(trace, text_of(options->frame_set)) :
			      0;
	frames->block = NO_FRAME_BLOCK;
	frames->is_undecided = options->guesses_frames && !frames_option(options);
	if (pattern && !count_spans(trace, pattern) && !options->guesses_frames)
		frames->pattern = pattern;
	else if (pattern || frames->source == FRAMES_BLOCKS || frames->is_undecided)
		frames->block = trace_intern(trace, text_of(pattern ?: FRAME_NAME));
	if (frames->source == FRAMES_BETWEEN && frames->pattern)
		model->wants_raw = may_match_records(trace, pattern);
}

void frames_decide(struct model *model, enum frame_source source)
{
	model->frames.is_undecided = false;
	model->frames.source = source;
	if (source != FRAMES_BLOCKS)
		model->frames.block = NO_FRAME_BLOCK;
}

bool frames_were_guessed_right(const struct model *model)
{
	const char *pattern = model->options.frame_block ?: model->options.frame_between;
	enum frame_source source = source_of(model->trace, &model->options);

	if (model->needs_hindsight)
		return false;
	if (pattern)
		return count_spans(model->trace, pattern);
	return source == (model->frames.is_undecided ? FRAMES_NONE : model->frames.source);
}

bool frames_match_span(struct model *model, const struct span *span)
{
	const char *pattern = model->frames.pattern;
	u8 *match = vec_at(&model->frames.names, span->name);

	if (*match == MATCH_UNTRIED)
		*match = name_matches(pattern, trace_text(model->trace, span->name)) ? MATCH_YES :
										       MATCH_NO;
	return *match == MATCH_YES ||
	       (span->text.len && name_matches(pattern, buf_text(&span->text)));
}

static bool type_matches(const struct trace *trace, const char *pattern,
			 const struct record_type *type)
{
	const char *colon = strchr(pattern, ':');
	struct text system = trace_text(trace, type->system);
	bool matches;
	char *wanted;

	if (type->marker.present ||
	    !name_matches(colon ? colon + 1 : pattern, trace_text(trace, type->name)))
		return false;
	if (!colon || text_is(system, SYSTEM_UNKNOWN))
		return true;
	wanted = xmemdup(pattern, (size_t)(colon - pattern));
	matches = name_matches(wanted, system);
	free(wanted);
	return matches;
}

bool frames_match_event(struct model *model, const struct event *event)
{
	const char *pattern = model->frames.pattern;
	u8 *match;

	if (!pattern)
		return false;
	if (event->kind == EVENT_MESSAGE)
		return name_matches(pattern, event->text);
	match = vec_at(&model->frames.record_types, event->record.type->index);
	if (*match == MATCH_UNTRIED)
		*match = type_matches(model->trace, pattern, event->record.type) ? MATCH_YES :
										   MATCH_NO;
	return *match == MATCH_YES;
}

const char *frames_option(const struct model_options *options)
{
	if (options->frame_block)
		return "--frame-block";
	if (options->frame_between)
		return "--frame-between";
	if (options->frame_wakeups)
		return "--frame-wakeups";
	return options->frame_set ? "--frame-set" : NULL;
}

const char *frames_noun(const struct model_options *options)
{
	if (options->frame_block && !strpbrk(options->frame_block, "*?[%"))
		return options->frame_block;
	return options->frame_wakeups ? "cycle" : FRAME_NAME;
}

void frames_keep_one_set(struct trace *trace, struct model_options *options)
{
	const u64 *marks = trace->summary.marks_by_set.items;
	str_id chosen = 0;

	if (frames_option(options) || count_sets(trace) < 2)
		return;
	for (str_id set = 1; marks[0] < 2 && set < trace->summary.marks_by_set.count; set++)
		if (marks[set] > marks[chosen])
			chosen = set;
	options->frame_set = trace_string(trace, chosen);
	trace_note(trace,
		   "frames are numbered as in the set \"%.200s\"; --frame-set chooses another",
		   options->frame_set);
}

static int refuse_set(const struct trace *trace, const char *wanted, struct error *err)
{
	struct buf names = { 0 };
	size_t listed = 0;

	error_describe(err, -ENOENT, "%s has no two frame marks of the set \"%s\" on one thread",
		       trace->name, wanted);
	for (str_id set = 0; set < trace->summary.marks_by_set.count; set++)
		if (trace->summary.marks_by_set.items[set] && listed++ < SETS_IN_HINT)
			buf_printf(&names, "%s\"%.50s\"", names.len ? ", " : "",
				   trace_string(trace, set));
	if (listed)
		error_hint(err, "its sets are %s%s", buf_string(&names),
			   listed > SETS_IN_HINT ? " and others" : "");
	else
		error_hint(err, "call TRACEMARK_FRAME_NAMED() once a frame, and record again");
	buf_release(&names);
	return error_code(err);
}

static int refuse_wakeups(const struct trace *trace, const char *wanted, struct error *err)
{
	struct selection threads = { .trace = trace, .thread = wanted };

	if (!trace_has(trace, EVENT_SWITCH)) {
		error_describe(err, -ENOENT, "%s has no scheduler events, and so no wake-ups",
			       trace->name);
		return error_hint(err, "record with ftrace: see \"tracemark doctor\"");
	}
	error_describe(err, -ENOENT, "%s has no thread \"%s\"", trace->name, wanted);
	map_for_each(slot, &trace->tasks.latest)
		if (selection_has_task(&threads, slot->value))
			error_describe(err, -ENOENT,
				       "in %s, thread \"%s\" never woke and then slept again",
				       trace->name, wanted);
	return error_hint(err, "\"tracemark report --view threads\" lists the threads");
}

int frames_refuse_none(const struct trace *trace, const struct model_options *options,
		       struct error *err)
{
	if (options->frame_set)
		return refuse_set(trace, options->frame_set, err);
	if (options->frame_wakeups)
		return refuse_wakeups(trace, options->frame_wakeups, err);
	if (options->frame_between) {
		error_describe(
			err, -ENOENT,
			"no thread in %s has two blocks, messages or kernel events that match \"%s\"",
			trace->name, options->frame_between);
		return error_hint(
			err,
			"\"tracemark report\" lists the blocks, and \"tracemark info\" the events; those in interrupts do not count");
	}
	if (options->frame_block)
		error_describe(err, -ENOENT, "%s has no complete block that matches \"%s\"",
			       trace->name, options->frame_block);
	else
		error_describe(
			err, -ENOENT,
			"%s has no frames: no two frame marks, and no block called \"frame\"",
			trace->name);
	return frames_hint_none(trace, err);
}
