// SPDX-License-Identifier: MIT
/*
 * What the program said is kept as typed events and its raw markers are
 * dropped, since a marker may not decode without those before it. So are
 * function_graph's calls. Other kernel records stand alone, and are kept as they are.
 */
#include "order/trim.h"

#include "base/alloc.h"
#include "order/sleepers.h"

struct trim {
	struct sink sink;
	struct sink *next;
	struct trace *trace;
	struct trim_options options;
	enum { BEFORE, INSIDE, AFTER } phase;
	bool block_crosses;
	struct open_spans open;
	struct sleepers sleepers;
	heap_t crossing; /* events from before the trim that it needs */
	struct event *record; /* of another process, held until we see whom it concerns */
};

static bool keeps_thread(struct trim *trim, s32 tid, s64 ts)
{
	const struct task *task;

	if (!trim->options.pid_count)
		return true;
	task = trace_find_task(trim->trace, tid, ts);
	for (size_t i = 0; i < trim->options.pid_count; i++)
		if (tid == trim->options.pids[i] || (task && task->pid == trim->options.pids[i]))
			return true;
	return false;
}

/* Outside the trim, an edge says nothing of its thread's state, since the rest is missing. */
static int send_typed(struct trim *trim, const struct event *event, bool outside)
{
	struct event typed = *event;

	typed.flags &= ~(EVENT_DECODED | EVENT_PRECOUNTED);
	trim->block_crosses |= outside && (event->kind == EVENT_BEGIN || event->kind == EVENT_END ||
					   event->kind == EVENT_SPAN);
	if (outside)
		typed.flags |= EVENT_BACKDATED;
	return sink_put(trim->next, &typed);
}

static int open_span(struct trim *trim, const struct event *begin)
{
	bool kept = trim->phase != AFTER && keeps_thread(trim, begin->tid, begin->ts);
	enum begin_use use = trim->phase == BEFORE ? BEGIN_COPIED : BEGIN_WANTED;

	open_spans_push(&trim->open, begin, kept ? use : BEGIN_UNWANTED);
	return kept && trim->phase == INSIDE ? send_typed(trim, begin, false) : 0;
}

/* The switch that led to its fiber has been left out. */
static int send_end_after(struct trim *trim, const struct event *end)
{
	struct event change;
	int ret = 0;

	if (end->kind != EVENT_ASYNC_END && open_spans_fiber_of(&trim->open, end, &change))
		ret = send_typed(trim, &change, true);
	return ret < 0 ? ret : send_typed(trim, end, true);
}

static int close_span(struct trim *trim, const struct event *end)
{
	struct open_begin begin;
	bool kept = open_spans_pop(&trim->open, end, &begin) ?
			    begin.wanted :
			    trim->phase == INSIDE && keeps_thread(trim, end->tid, end->ts);

	if (!kept || trim->phase == BEFORE)
		return 0;
	return trim->phase == AFTER ? send_end_after(trim, end) : send_typed(trim, end, false);
}

/* For an event that lasts until end_ns. */
static int put_lasting(struct trim *trim, const struct event *event, s64 end_ns)
{
	if (trim->phase == BEFORE && end_ns > trim->options.since_ns)
		heap_push(&trim->crossing, event->ts, ++trim->open.sequence, event_dup(event));
	return trim->phase == INSIDE ? send_typed(trim, event, false) : 0;
}

static int send_lives(struct trim *trim, const struct task *last)
{
	const struct task *task = trace_find_task(trim->trace, last->tid, S64_MIN);
	int ret = task_send(task, trim->next);

	while (ret >= 0 && task != last) {
		task = trace_find_task(trim->trace, last->tid, task->end_ns);
		ret = task_send(task, trim->next);
	}
	return ret;
}

/* The records that tell apart the threads of one id may be among those that are left out. */
static int send_reused_ids(struct trim *trim)
{
	map_for_each(slot, &trim->trace->tasks.earlier) {
		const struct task *task = slot->value;
		int ret = 0;

		if (!task->generation)
			ret = send_lives(trim, trace_find_task(trim->trace, task->tid, S64_MAX));
		if (ret < 0)
			return ret;
	}
	return 0;
}

static int put_task(struct trim *trim, const struct event *event)
{
	const struct trace *trace = trim->trace;

	if (trace->summary.complete && trace_reuses_id(trace, event->tid))
		return 0; /* see send_reused_ids() */
	/* It names nothing, and comes again from its record if that is kept. */
	if ((event->flags & EVENT_DECODED) && event->task.evidence > TASK_SEEN)
		return sink_put(trim->next, event);
	return send_typed(trim, event, false);
}

static int enter(struct trim *trim)
{
	int ret = send_reused_ids(trim);

	trim->phase = INSIDE;
	open_spans_take_copies(&trim->open, trim->options.since_ns, &trim->crossing);
	while (ret >= 0 && trim->crossing.count) {
		struct event *event = heap_pop(&trim->crossing);

		ret = send_typed(trim, event, true);
		free(event);
	}
	return ret;
}

int trim_send_sleepers(struct sink *sink, s64 ts)
{
	struct trim *trim = container_of(sink, struct trim, sink);

	return sleepers_send(&trim->sleepers, ts, trim->next);
}

/* Marks the rest as not recorded, so that no thread's state is carried on into it. */
static int leave(struct trim *trim)
{
	struct event gap = { .ts = trim->options.until_ns,
			     .kind = EVENT_LOST,
			     .cpu = NO_CPU,
			     .tid = NO_TID,
			     .lost = { 0, trim->options.until_ns } };

	trim->phase = AFTER;
	return trim_send_sleepers(&trim->sink, gap.ts) ?: sink_put(trim->next, &gap);
}

/* An idle CPU's calls do not become blocks. */
static bool is_kept_as_typed(const struct trim *trim, const struct event *raw)
{
	struct text name = trace_text(trim->trace, raw->record.type->name);

	return raw->record.type->marker.present ||
	       (raw->tid > 0 && text_take_prefix(&name, "funcgraph_"));
}

static int put_record(struct trim *trim, const struct event *raw)
{
	free(trim->record);
	trim->record = NULL;
	if (trim->phase != INSIDE || is_kept_as_typed(trim, raw))
		return 0;
	if (keeps_thread(trim, raw->tid, raw->ts))
		return sink_put(trim->next, raw);
	trim->record = event_dup(raw);
	return 0;
}

/* A job's later stages name no process, and others' jobs delay ours, so all GPU events stay. So do those about a CPU. */
static bool concerns_kept_thread(struct trim *trim, const struct event *event)
{
	if (event->kind == EVENT_SWITCH &&
	    keeps_thread(trim, event->sched_switch.next_tid, event->ts))
		return true;
	if (event->kind == EVENT_WAKE && keeps_thread(trim, event->wake.tid, event->ts))
		return true;
	return event->kind == EVENT_GPU || event->kind == EVENT_VBLANK ||
	       event->kind == EVENT_FREQUENCY || event->kind == EVENT_INTERRUPT ||
	       keeps_thread(trim, event->tid, event->ts);
}

static int put_kernel_event(struct trim *trim, const struct event *event)
{
	int ret = 0;

	if (trim->phase != INSIDE || !concerns_kept_thread(trim, event))
		return 0;
	if (!(event->flags & EVENT_DECODED))
		return send_typed(trim, event, false);
	if (trim->record)
		ret = sink_put(trim->next, trim->record);
	free(trim->record);
	trim->record = NULL;
	return ret < 0 ? ret : sink_put(trim->next, event);
}

static int put_thread_event(struct trim *trim, const struct event *event)
{
	s64 duration_ns = event->kind == EVENT_SPAN ? event->span.duration_ns : 0;

	if (!keeps_thread(trim, event->tid, event->ts))
		return 0;
	return put_lasting(trim, event, event->ts + duration_ns);
}

static int put_timed(struct trim *trim, const struct event *event)
{
	switch (event->kind) {
	case EVENT_RECORD:
		return put_record(trim, event);
	case EVENT_EXT:
		return 0;
	case EVENT_SWITCH:
	case EVENT_WAKE:
	case EVENT_ASLEEP:
	case EVENT_EXEC:
	case EVENT_SYSCALL:
	case EVENT_INTERRUPT:
	case EVENT_FREQUENCY:
	case EVENT_TIMER:
	case EVENT_GPU:
	case EVENT_VBLANK:
		return put_kernel_event(trim, event);
	case EVENT_STACK:
		if (event->wait.is_wait)
			return put_kernel_event(trim, event);
		return put_thread_event(trim, event);
	case EVENT_BEGIN:
	case EVENT_ASYNC_BEGIN:
	case EVENT_FIBER:
		return open_span(trim, event);
	case EVENT_END:
	case EVENT_ASYNC_END:
		return close_span(trim, event);
	case EVENT_FRAME:
		return trim->phase == AFTER ? close_span(trim, event) : open_span(trim, event);
	case EVENT_LOST:
		return put_lasting(trim, event, event->lost.until_ns);
	default:
		return put_thread_event(trim, event);
	}
}

static int trim_put(struct sink *sink, const struct event *event)
{
	struct trim *trim = container_of(sink, struct trim, sink);
	int ret = 0;

	if (event->kind == EVENT_TASK)
		return put_task(trim, event);
	if (!event_has_time(event))
		return event->kind == EVENT_RECORD_COUNT ? 0 : send_typed(trim, event, false);
	if (trim->phase == BEFORE && event->ts >= trim->options.since_ns)
		ret = enter(trim) ?: trim_send_sleepers(sink, trim->options.since_ns);
	if (ret >= 0 && trim->phase == INSIDE && event->ts > trim->options.until_ns)
		ret = leave(trim);
	if (event->kind == EVENT_ASLEEP ? keeps_thread(trim, event->tid, event->ts) :
					  trim->sleepers.by_tid.count > 0)
		sleepers_put(&trim->sleepers, event);
	return ret < 0 ? ret : put_timed(trim, event);
}

struct sink *trim_open(struct trace *trace, const struct trim_options *options, struct sink *next)
{
	struct trim *trim = xnew(struct trim);

	*trim = (struct trim){ { trim_put }, next, trace, *options, BEFORE, .open.trace = trace };
	return &trim->sink;
}

struct open_spans *trim_open_spans(struct sink *sink)
{
	return &container_of(sink, struct trim, sink)->open;
}

int trim_finish(struct sink *sink)
{
	struct trim *trim = container_of(sink, struct trim, sink);
	int ret = trim->phase == BEFORE ? enter(trim) : 0;

	if (trim->block_crosses)
		trace_note(
			trim->trace,
			"this is a cut: the self time of a block that crosses it includes the blocks that were left out");
	if (trace_has(trim->trace, EVENT_PROFILE_LINE))
		trace_note(
			trim->trace,
			"this is a cut, but it keeps all the costs of a profile, or written out as a process exited: they have no thread or time");
	if (trim->options.pid_count && trace_has(trim->trace, EVENT_SWITCH))
		trace_note(
			trim->trace,
			"this is cut to some processes: the figures of other threads and of CPUs are not to be trusted");
	return ret;
}

void trim_close(struct sink *sink)
{
	struct trim *trim;

	if (!sink)
		return;
	trim = container_of(sink, struct trim, sink);
	open_spans_release(&trim->open);
	sleepers_release(&trim->sleepers);
	vec_for_each(item, &trim->crossing)
		free(item->value);
	vec_release(&trim->crossing);
	free(trim->record);
	free(trim);
}
