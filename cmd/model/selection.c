// SPDX-License-Identifier: MIT
#include "model/selection.h"

#include <fnmatch.h>

#include "base/alloc.h"

/* What an open span has spent inside the time range so far. */
struct inside {
	u64 serial;
	struct times self_times, children_times;
};

struct selection_state {
	struct observer observer;
	const struct selection *selection;
	VEC(u8) names, threads; /* enum match, by str_id and by thread index */
	VEC(struct inside) inside; /* by the span's slot */
	struct span clipped; /* of the span that is ending, if the range clips it */
};

bool name_matches(const char *pattern, struct text name)
{
	char *string;
	bool matches;

	/* Names such as "operator[]" are not patterns for themselves. */
	if (text_is(name, pattern))
		return true;
	string = xmemdup(name.ptr, name.len);
	matches = fnmatch(pattern, string, 0) == 0;
	free(string);
	return matches;
}

bool selection_has_name(const struct selection *selection, struct text name)
{
	return !selection->name || name_matches(selection->name, name);
}

static bool task_matches(const struct trace *trace, const char *wanted, s32 id, str_id name)
{
	struct text digits = text_of(wanted);
	s64 number;

	if (text_take_s64(&digits, &number) && !digits.len)
		return number == id;
	return name && name_matches(wanted, trace_text(trace, name));
}

bool selection_has_task(const struct selection *selection, const struct task *task)
{
	const struct trace *trace = selection->trace;

	if (!selection->thread && !selection->process)
		return true;
	if (!task)
		return false;
	if (selection->thread && !task_matches(trace, selection->thread, task->tid, task->name))
		return false;
	return !selection->process || task_matches(trace, selection->process, task_process_id(task),
						   trace_process_name(trace, task));
}

bool selection_has_id(const struct selection *selection, s32 tid, s64 ts)
{
	if (!selection->thread && !selection->process)
		return true;
	return selection_has_task(selection,
				  trace_find_task(selection->trace, tid, ts) ?:
					  &(struct task){ .tid = tid, .end_ns = S64_MAX });
}

bool selection_has_time(const struct selection *selection, s64 ts)
{
	return ts >= selection->since_ns && ts < selection->until_ns;
}

s64 selection_overlap(const struct selection *selection, s64 start_ns, s64 end_ns)
{
	start_ns = max(start_ns, selection->since_ns);
	end_ns = min(end_ns, selection->until_ns);
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

s64 selection_length(const struct selection *selection)
{
	const struct trace_summary *summary = &selection->trace->summary;

	if (summary->start_ns == TIME_UNKNOWN)
		return 0;
	return selection_overlap(selection, summary->start_ns, summary->end_ns);
}

bool selection_touches(const struct selection *selection, s64 start_ns, s64 end_ns)
{
	return selection_has_time(selection, start_ns) ||
	       selection_overlap(selection, start_ns, end_ns) > 0;
}

bool selection_has_event(const struct selection *selection, const struct event *event,
			 struct text name)
{
	return selection_has_time(selection, event->ts) &&
	       selection_has_id(selection, event->tid, event->ts) &&
	       selection_has_name(selection, name);
}

bool selection_has_cost_sample(const struct selection *selection, const struct cost_sample *sample)
{
	if (!sample->thread)
		return !selection_is_by_thread_or_time(selection);
	return selection_has_time(selection, sample->ts) &&
	       selection_has_thread(selection, sample->thread);
}

void selection_warn_of_profile(const struct selection *selection, struct trace *trace)
{
	if (trace_has(trace, EVENT_PROFILE_SELF) && selection_is_by_thread_or_time(selection))
		trace_warn(
			trace,
			"the costs of functions have no thread or time, so they are those of the whole run");
}

static bool has_span_name(const struct selection *selection, const struct span *span)
{
	struct text name = trace_text(selection->trace, span->name);
	u8 *match;

	if (!selection->name || !selection->state)
		return selection_has_name(selection, name);
	match = vec_at(&selection->state->names, span->name);
	if (*match == MATCH_UNTRIED)
		*match = selection_has_name(selection, name) ? MATCH_YES : MATCH_NO;
	return *match == MATCH_YES;
}

static bool has_span_thread(const struct selection *selection, const struct span *span)
{
	u8 *match;

	if (!selection->state)
		return selection_has_thread(selection, span->thread);
	match = vec_at(&selection->state->threads, span->thread->index);
	if (*match == MATCH_UNTRIED)
		*match = selection_has_thread(selection, span->thread) ? MATCH_YES : MATCH_NO;
	return *match == MATCH_YES;
}

bool selection_has_span(const struct selection *selection, const struct span *span)
{
	return selection_touches(selection, span->start_ns, span->end_ns) &&
	       has_span_thread(selection, span) && has_span_name(selection, span);
}

bool selection_touches_frame(const struct selection *selection, const struct frame *frame)
{
	return frame->end_ns != TIME_UNKNOWN &&
	       selection_touches(selection, frame->start_ns, frame->end_ns) &&
	       (!frame->thread || selection_has_thread(selection, frame->thread) ||
		(frame->span && selection_has_thread(selection, frame->span->end_thread)));
}

bool selection_has_frame(const struct selection *selection, const struct frame *frame)
{
	return selection_touches_frame(selection, frame) &&
	       frame->start_ns >= selection->since_ns && frame->end_ns <= selection->until_ns;
}

static bool is_clipped(const struct selection *selection, const struct span *span)
{
	return span->start_ns < selection->since_ns || span->end_ns > selection->until_ns;
}

const struct span *selection_clip(const struct selection *selection, const struct span *span)
{
	if (!selection->state)
		return span;
	if (!selection_touches(selection, span->start_ns, span->end_ns) ||
	    !has_span_thread(selection, span))
		return NULL;
	return is_clipped(selection, span) ? &selection->state->clipped : span;
}

static void clip(struct span *part, const struct span *span, const struct selection *selection,
		 const struct inside *inside)
{
	*part = *span;
	if (span->start_ns < selection->since_ns) {
		part->start_ns = selection->since_ns;
		part->flags |= SPAN_NO_BEGIN;
	}
	if (span->end_ns > selection->until_ns) {
		part->end_ns = selection->until_ns;
		part->flags |= SPAN_NO_END;
	}
	part->self_ns = part->end_ns - part->start_ns - times_total(&inside->children_times);
	part->self_times = inside->self_times;
	/* A span that overlaps others has no intervals, so its states are not known. */
	part->self_times.ns[STATE_UNKNOWN] += part->self_ns - times_total(&inside->self_times);
	if (part->self_times.ns[STATE_UNKNOWN] < 0)
		part->self_times = (struct times){ .ns[STATE_UNKNOWN] = part->self_ns };
	part->times = part->self_times;
	times_add(&part->times, &inside->children_times);
	part->costs.known = part->self_costs.known = 0;
}

static struct inside *inside_of(struct selection_state *state, const struct span *span)
{
	struct inside *inside = vec_at(&state->inside, span->slot);

	if (inside->serial != span->serial)
		*inside = (struct inside){ span->serial };
	return inside;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct selection_state *state = container_of(self, struct selection_state, observer);
	s64 ns = selection_overlap(state->selection, interval->start_ns, interval->end_ns);

	if (!ns || !interval->span)
		return;
	inside_of(state, interval->span)->self_times.ns[interval->state] += ns;
	if (interval->span->fiber && interval->thread->own_top)
		inside_of(state, interval->thread->own_top)->children_times.ns[interval->state] +=
			ns;
}

static void on_fiber_switch(struct observer *self, const struct fiber_switch *change)
{
	struct selection_state *state = container_of(self, struct selection_state, observer);
	s64 now = model_now(self->model);
	s64 ns = selection_overlap(state->selection, now - change->blocked_ns, now);

	if (ns)
		inside_of(state, change->thread->top)->self_times.ns[STATE_BLOCKED] += ns;
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct selection_state *state = container_of(self, struct selection_state, observer);
	const struct span *part = span;

	if (!selection_touches(state->selection, span->start_ns, span->end_ns))
		return;
	if (is_clipped(state->selection, span)) {
		clip(&state->clipped, span, state->selection, inside_of(state, span));
		part = &state->clipped;
	}
	if (span->parent)
		times_add(&inside_of(state, span->parent)->children_times, &part->times);
}

void selection_attach(struct selection *selection, struct model *model)
{
	bool has_range = selection_has_range(selection);

	selection->trace = model_trace(model);
	if (!has_range && !selection->name && !selection->thread && !selection->process)
		return;
	selection->state = xnew(struct selection_state);
	selection->state->selection = selection;
	if (has_range) {
		selection->state->observer.interval = on_interval;
		selection->state->observer.span_end = on_span_end;
		selection->state->observer.fiber_switch = on_fiber_switch;
		model_observe(model, &selection->state->observer);
	}
}

void selection_detach(struct selection *selection)
{
	struct selection_state *state = selection->state;

	if (!state)
		return;
	vec_release(&state->names);
	vec_release(&state->threads);
	vec_release(&state->inside);
	free(state);
	selection->state = NULL;
}

struct frame_search {
	struct observer observer;
	u64 index, count;
	s64 start_ns, end_ns;
};

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct frame_search *search = container_of(self, struct frame_search, observer);

	search->count = max(search->count, frame->index + 1);
	if (frame->index != search->index)
		return;
	search->start_ns = frame->start_ns;
	search->end_ns = frame->end_ns == TIME_UNKNOWN ? S64_MAX : frame->end_ns;
}

int selection_set_frame(struct selection *selection, struct capture *capture,
			const struct model_options *options, u64 index, struct error *err)
{
	struct frame_search search = { .observer.frame_end = on_frame_end, .index = index };
	struct model_options frames_only = *options;
	struct trace *trace = capture_trace(capture);
	struct model *model;
	int ret;

	frames_only.costs = NULL;
	frames_keep_one_set(trace, &frames_only);
	model = model_new(trace, &frames_only, err);
	model_observe(model, &search.observer);
	ret = model_run(model, capture, 0);
	model_free(model);
	if (ret < 0)
		return ret;
	if (!search.count)
		return frames_refuse_none(trace, options, err);
	if (index >= search.count)
		return error_set(err, -ENOENT, "%s has no frame %llu: its frames are 0 to %llu",
				 trace->name, index, search.count - 1);
	selection->since_ns = max(selection->since_ns, search.start_ns);
	selection->until_ns = min(selection->until_ns, search.end_ns);
	return 0;
}
