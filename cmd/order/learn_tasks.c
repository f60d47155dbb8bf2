// SPDX-License-Identifier: MIT
/* A decoder leaves out what it has said before, so the ordered records need one of their own. */
#include "order/learn_tasks.h"

#include "base/alloc.h"
#include "base/heap.h"
#include "decode/decode.h"

struct task_learner {
	struct sink sink, decoded;
	struct sink *decode;
	struct trace *trace;
	heap_t early; /* a reader's EVENT_TASK is never reordered, so it waits here for its time */
	s64 sequence;
};

static void apply_until(struct task_learner *learner, s64 ts)
{
	while (learner->early.count && learner->early.items[0].key <= ts) {
		struct event *event = heap_pop(&learner->early);

		trace_apply_task(learner->trace, event);
		free(event);
	}
}

static int put_decoded(struct sink *sink, const struct event *event)
{
	if (event->kind == EVENT_TASK)
		trace_apply_task(container_of(sink, struct task_learner, decoded)->trace, event);
	return 0;
}

static int put(struct sink *sink, const struct event *event)
{
	struct task_learner *learner = container_of(sink, struct task_learner, sink);

	if (event_is_raw(event)) {
		apply_until(learner, event->ts);
		return sink_put(learner->decode, event);
	}
	if (event->kind != EVENT_TASK || (event->flags & EVENT_DECODED))
		return 0;
	if (task_evidence_has_time(event->task.evidence))
		heap_push(&learner->early, event->ts, ++learner->sequence, event_dup(event));
	else
		trace_apply_task(learner->trace, event);
	return 0;
}

struct sink *learn_tasks_open(struct trace *trace, struct error *err)
{
	struct task_learner *learner = xnew(struct task_learner);

	*learner = (struct task_learner){ { put }, { put_decoded }, .trace = trace };
	learner->decode = decode_open(trace, false, &learner->decoded, err);
	trace_reset_tasks(trace);
	return &learner->sink;
}

void learn_tasks_close(struct sink *sink)
{
	struct task_learner *learner = container_of(sink, struct task_learner, sink);

	apply_until(learner, S64_MAX);
	trace_finish_tasks(learner->trace);
	learner->trace->tasks.misordered = false;
	decode_close(learner->decode);
	vec_release(&learner->early);
	free(learner);
}
