// SPDX-License-Identifier: MIT
#include "report/views/frame_figures.h"

#include "model/frame_meter.h"

void frame_figures_add(struct frame_figures *figures, const struct frame *frame)
{
	distribution_add(&figures->durations, frame->end_ns - frame->start_ns);
	if (frame->latency_ns != TIME_UNKNOWN)
		distribution_add(&figures->latencies, frame->latency_ns);
	figures->late_max_ns = max(figures->late_max_ns, frame->late_ns);
	figures->knows_lateness |= !frame->late_is_unknown;
}

void frame_figures_release(struct frame_figures *figures)
{
	distribution_release(&figures->durations);
	distribution_release(&figures->latencies);
}

bool frames_can_be_late(const struct view_run *run)
{
	return model_frame_source(run->observer.model) == FRAMES_BLOCKS &&
	       trace_shows_lateness(run->trace);
}

bool frame_is_listed(const struct view_run *run, const struct frame *frame)
{
	return selection_has_frame(run->selection, frame) &&
	       selection_has_name(run->selection, buf_text(&frame->label));
}

bool trace_has_frames(const struct trace *trace)
{
	return trace_has(trace, EVENT_FRAME) || trace_has(trace, EVENT_VBLANK) ||
	       trace_span_count(trace, strtab_find(&trace->strings, text_of(FRAME_NAME)));
}

void frames_add_notes(struct view_run *run, bool any_ended)
{
	const struct model_options *options = model_options(run->observer.model);
	enum frame_source source = model_frame_source(run->observer.model);
	struct error why = { 0 };

	if (!any_ended && frames_option(options)) {
		frames_refuse_none(run->trace, options, &why);
		table_note(run->table, "%s; %s", why.message, why.hint);
	} else if (source == FRAMES_VBLANKS) {
		table_note(run->table,
			   "the capture has no frames, so these are the times between vblanks");
	} else if (source == FRAMES_WAKEUPS && !trace_has(run->trace, EVENT_WAKE)) {
		table_note(
			run->table,
			"the capture has no wake-up events, so a cycle starts when its thread runs, and its latency is unknown");
	} else if (source == FRAMES_WAKEUPS && trace_meta(run->trace, META_SHIFTED)) {
		table_note(
			run->table,
			"a cycle starts at the wake-up, which may be later than its timer was due: the capture's times were shifted, and those of its timers were not");
	} else if (source == FRAMES_WAKEUPS && !trace_has(run->trace, EVENT_TIMER)) {
		table_note(
			run->table,
			"a cycle starts at the wake-up, which may be later than its timer was due; for that, record timer:hrtimer_start on the mono clock, as \"tracemark record\" does");
	}
}
