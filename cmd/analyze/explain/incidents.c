// SPDX-License-Identifier: MIT
/* Frames are in one incident if their chains end at the same thread at the same time. */
#include "analyze/explain/incidents.h"

struct stall_source {
	u64 task, shared; /* the key: a thread, or a process and a way of holding all of it up */
	s64 start_ns, end_ns;
	bool is_elsewhere;
};

static bool holds_up_process(const struct cause *cause)
{
	return cause->reason == REASON_STOPPED || cause->reason == REASON_THROTTLED;
}

/* A queue is followed no further: its other requests are in the incident too. */
static const struct cause *last_link(const struct cause *cause)
{
	while (cause->then && cause->reason != REASON_QUEUED)
		cause = cause->then;
	return cause;
}

static struct stall_source source_of(struct trace *trace, const struct slow_frame *frame)
{
	struct stall_source source = { task_key(frame->thread), 0, frame->start_ns,
				       frame->start_ns + frame->duration_ns };
	const struct cause *cause = frame_main_cause(frame), *last;

	if (!cause || cause->kind == CAUSE_UNKNOWN)
		return source;
	last = last_link(cause);
	source.task = task_key(last->other && last->kind != CAUSE_IO ? last->other : last->thread);
	source.start_ns = last->start_ns;
	/* A queue that outlasts its wait is still the same queue. */
	if (cause->reason != REASON_QUEUED)
		source.end_ns = last->end_ns;
	source.is_elsewhere = last != cause || (last->other && last->kind != CAUSE_IO);
	if (holds_up_process(last)) {
		source.task = task_key(trace_process(trace, last->thread));
		source.shared = last->reason;
	}
	return source;
}

static void incident_close(struct incidents *incidents, struct incident *incident)
{
	if (incident->serial)
		incidents->closed(incidents, incident);
	vec_release(&incident->parts);
}

struct incident *incidents_join(struct incidents *incidents, struct slow_frame *frame)
{
	struct stall_source source = source_of(incidents->trace, frame);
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
	frame->is_victim = source.is_elsewhere;
	return incident;
}

void incidents_release(struct incidents *incidents)
{
	map_for_each(slot, &incidents->by_source)
		incident_close(incidents, slot->value);
	map_release(&incidents->by_source, free);
}
