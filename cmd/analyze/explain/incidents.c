// SPDX-License-Identifier: MIT
/* Frames are in one incident if their chains end at the same thread at the same time. */
#include "analyze/explain/incidents.h"

struct stall_source {
	u64 task, shared; /* the key: a thread and what it did, or a process and how it was held */
	s64 start_ns, end_ns;
	bool is_elsewhere;
};

/* A request that came after a stall was over may still have queued because of it. */
struct backlog {
	u64 behind; /* the index of the frame that had the stall */
	struct cause stall;
};

static bool holds_up_process(const struct cause *cause)
{
	return cause->reason == REASON_STOPPED || cause->reason == REASON_THROTTLED;
}

const struct cause *incidents_stall_of(struct incidents *incidents, const struct slow_frame *frame)
{
	const struct cause *cause = frame_main_cause(frame);
	struct backlog *backlog;

	if (!cause || cause->reason != REASON_QUEUED || !cause->ahead.longest_ns)
		return cause;
	backlog =
		map_get_or_new(&incidents->backlogs, task_key(frame->thread), 0, sizeof(*backlog));
	if (cause->then) {
		cause_release(&backlog->stall);
		*backlog = (struct backlog){ cause->ahead.longest.index, cause_copy(cause->then) };
	}
	return backlog->stall.thread && backlog->behind == cause->ahead.longest.index ?
		       &backlog->stall :
		       cause;
}

static struct stall_source source_of(struct trace *trace, const struct slow_frame *frame,
				     const struct cause *stall)
{
	struct stall_source source = { task_key(frame->thread), 0, frame->start_ns,
				       frame->start_ns + frame->duration_ns };
	const struct cause *last;

	if (!stall || stall->missing_data == MISSING_EVENTS)
		return source;
	last = cause_last_link(stall);
	source.task = task_key(last->other && last->kind != CAUSE_IO ? last->other : last->thread);
	source.shared = (u64)last->kind << 8 | last->missing_data;
	source.start_ns = last->start_ns;
	/* A queue that outlasts its wait is still the same queue. */
	if (last->reason != REASON_QUEUED)
		source.end_ns = last->end_ns;
	source.is_elsewhere = last != stall || (last->other && last->kind != CAUSE_IO);
	if (holds_up_process(last)) {
		source.task = task_key(trace_process(trace, last->thread));
		source.shared = (u64)last->reason << 16;
		source.is_elsewhere = true;
	}
	return source;
}

static enum stall_reach reach_of(const struct slow_frame *frame, const struct stall_source *source)
{
	const struct cause *cause = frame_main_cause(frame);

	if (cause && cause->reason == REASON_QUEUED)
		return STALL_AHEAD_IN_QUEUE;
	return source->is_elsewhere ? STALL_ELSEWHERE : STALL_IN_OWN_WORK;
}

static void incident_close(struct incidents *incidents, struct incident *incident)
{
	if (incident->serial)
		incidents->closed(incidents, incident);
	vec_release(&incident->parts);
}

struct incident *incidents_join(struct incidents *incidents, struct slow_frame *frame,
				const struct cause *stall)
{
	struct stall_source source = source_of(incidents->trace, frame, stall);
	struct incident *incident;

	incident = map_get_or_new(&incidents->by_source, source.task, source.shared,
				  sizeof(*incident));
	if (!incident->serial || source.start_ns >= incident->end_ns ||
	    source.end_ns <= incident->start_ns) {
		incident_close(incidents, incident);
		*incident = (struct incident){ ++incidents->count, source.start_ns, source.end_ns };
	}
	incident->start_ns = min(incident->start_ns, source.start_ns);
	incident->end_ns = max(incident->end_ns, source.end_ns);
	frame->incident = incident->serial;
	frame->reach = reach_of(frame, &source);
	return incident;
}

void incidents_release(struct incidents *incidents)
{
	map_for_each(slot, &incidents->by_source)
		incident_close(incidents, slot->value);
	map_release(&incidents->by_source, free);
	map_for_each(slot, &incidents->backlogs)
		cause_release(&((struct backlog *)slot->value)->stall);
	map_release(&incidents->backlogs, free);
}
