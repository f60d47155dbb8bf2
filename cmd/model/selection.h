/* SPDX-License-Identifier: MIT */
/* The part of a trace that a report is narrowed to. */
#ifndef MODEL_SELECTION_H
#define MODEL_SELECTION_H

#include "model/model.h"

struct selection {
	const struct trace *trace;
	const char *name; /* a shell pattern, or NULL */
	const char *thread, *process; /* an id or a pattern for the name, or NULL */
	s64 since_ns, until_ns; /* S64_MIN and S64_MAX for no bound; --frame sets both */
	struct selection_state *state; /* for one pass; NULL if everything is selected */
};

#define SELECTION_ALL ((struct selection){ .since_ns = S64_MIN, .until_ns = S64_MAX })

/* Narrows the time range to a frame, which takes a pass over the capture. */
int selection_set_frame(struct selection *selection, struct capture *capture,
			const struct model_options *options, u64 index, struct error *err);

/* Brackets a pass. Attach before any observer that uses the selection. */
void selection_attach(struct selection *selection, struct model *model);
void selection_detach(struct selection *selection);

/* For remembering whether something matched. */
enum match { MATCH_UNTRIED, MATCH_NO, MATCH_YES };

/* Whether name is the pattern itself, or matches it as in a shell. */
bool name_matches(const char *pattern, struct text name);

bool selection_has_name(const struct selection *selection, struct text name);
bool selection_has_task(const struct selection *selection, const struct task *task); /* or NULL */
bool selection_has_id(const struct selection *selection, s32 tid, s64 ts);
bool selection_has_time(const struct selection *selection, s64 ts); /* until_ns is outside */

static inline bool selection_has_thread(const struct selection *selection,
					const struct thread *thread)
{
	return selection_has_task(selection, thread ? thread->task : NULL);
}

/* Whether any of start_ns to end_ns is selected, even if that is an instant. */
bool selection_touches(const struct selection *selection, s64 start_ns, s64 end_ns);

/* The thread and the time of an event, and whatever name it goes by. */
bool selection_has_event(const struct selection *selection, const struct event *event,
			 struct text name);

/* A profile's costs have no thread and no time, so a selection by either has none of them. */
bool selection_has_cost_sample(const struct selection *selection, const struct cost_sample *sample);

/* For whatever shows a profile's functions, which it keeps whole. */
void selection_warn_of_profile(const struct selection *selection, struct trace *trace);

/* All three, of a span that has ended. It may reach beyond the time range. */
bool selection_has_span(const struct selection *selection, const struct span *span);

/* Whether the frame has both ends, lies within the time range, and is of a selected thread. */
bool selection_has_frame(const struct selection *selection, const struct frame *frame);

/* The same, but it may reach beyond the time range. */
bool selection_touches_frame(const struct selection *selection, const struct frame *frame);

/* How much of start_ns to end_ns is selected. */
s64 selection_overlap(const struct selection *selection, s64 start_ns, s64 end_ns);

/* How long the selected part of the capture is, once the summary is complete. */
s64 selection_length(const struct selection *selection);

static inline bool selection_has_range(const struct selection *selection)
{
	return selection->since_ns != S64_MIN || selection->until_ns != S64_MAX;
}

static inline bool selection_is_by_thread_or_time(const struct selection *selection)
{
	return selection->thread || selection->process || selection_has_range(selection);
}

/*
 * From span_end(): the part of the span that is selected by thread and time,
 * or NULL. One that the range clips comes back incomplete and without costs.
 */
const struct span *selection_clip(const struct selection *selection, const struct span *span);

/* The same, if its name is selected too. */
static inline const struct span *selection_part(const struct selection *selection,
						const struct span *span)
{
	if (likely(!selection->state))
		return span;
	return selection_has_span(selection, span) ? selection_clip(selection, span) : NULL;
}

#endif
