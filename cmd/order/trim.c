// SPDX-License-Identifier: MIT
/*
 * What the program said is kept as typed events and its raw markers are
 * dropped, since a marker may not decode without those before it. Kernel
 * records stand alone, and are kept as they are.
 */
#include "order/trim.h"

#include "base/alloc.h"
#include "base/heap.h"
#include "trace/pairing.h"

struct open_span {
	struct event *begin; /* a copy; NULL once it has been sent, or if it is not to be */
	s64 sequence;
	str_id name;
	u64 id;
	bool kept;
};

typedef VEC(struct open_span) span_stack;

struct cut {
	struct sink sink;
	struct sink *next;
	struct trace *trace;
	struct cut_options options;
	enum { BEFORE, INSIDE, AFTER } phase;
	bool block_crosses;
	s64 sequence;
	struct map blocks; /* a span_stack by tid */
	struct map async; /* a span_stack by async_key() and id */
	struct map frames; /* by tid, a span_stack that holds the last frame mark */
	heap_t crossing; /* events from before the cut that it needs */
	struct event *record; /* of another process, held until we see whom it concerns */
};

static bool keeps_thread(struct cut *cut, s32 tid)
{
	const struct task *task;

	if (!cut->options.pid_count)
		return true;
	task = trace_find_task(cut->trace, tid);
	for (size_t i = 0; i < cut->options.pid_count; i++)
		if (tid == cut->options.pids[i] || (task && task->pid == cut->options.pids[i]))
			return true;
	return false;
}

/* Outside the cut, an edge says nothing of its thread's state, since the rest is missing. */
static int send_typed(struct cut *cut, const struct event *event, bool outside)
{
	struct event typed = *event;

	typed.flags &= ~(EVENT_DECODED | EVENT_TALLIED);
	cut->block_crosses |= outside && (event->kind == EVENT_BEGIN || event->kind == EVENT_END ||
					  event->kind == EVENT_SPAN);
	if (outside)
		typed.flags |= EVENT_DISPLACED;
	return sink_put(cut->next, &typed);
}

static span_stack *stack_at(struct map *map, u64 a, u64 b)
{
	return map_get_or_new(map, a, b, sizeof(span_stack));
}

static void pop_to(span_stack *stack, size_t count)
{
	while (stack->count > count)
		free(stack->items[--stack->count].begin);
}

static void free_stack(void *value)
{
	span_stack *stack = value;

	pop_to(stack, 0);
	vec_release(stack);
	free(stack);
}

static int open_span(struct cut *cut, span_stack *stack, const struct event *begin)
{
	bool kept = cut->phase != AFTER && keeps_thread(cut, begin->tid);
	struct event *copy = kept && cut->phase == BEFORE ? event_dup(begin) : NULL;

	vec_push(stack,
		 (struct open_span){ copy, ++cut->sequence, begin->name, begin->span.id, kept });
	return kept && cut->phase == INSIDE ? send_typed(cut, begin, false) : 0;
}

/* Closes the span at depth - 1 and all within it; with no such span, depth is 0. */
static int close_span(struct cut *cut, span_stack *stack, size_t depth, const struct event *end)
{
	bool kept = depth ? stack->items[depth - 1].kept :
			    cut->phase == INSIDE && keeps_thread(cut, end->tid);

	if (depth)
		pop_to(stack, depth - 1);
	return kept && cut->phase != BEFORE ? send_typed(cut, end, cut->phase == AFTER) : 0;
}

static int end_block(struct cut *cut, const struct event *end)
{
	span_stack *stack = stack_at(&cut->blocks, (u32)end->tid, 0);
	size_t depth = stack->count;

	while (depth && !end_matches(end, stack->items[depth - 1].name, stack->items[depth - 1].id))
		depth--;
	return close_span(cut, stack, depth, end);
}

static int end_async(struct cut *cut, const struct event *end)
{
	span_stack *stack = stack_at(&cut->async, async_key(end), end->span.id);
	int ret = close_span(cut, stack, stack->count, end);

	if (!stack->count)
		free_stack(map_remove(&cut->async, async_key(end), end->span.id));
	return ret;
}

/* A frame mark is the end of one span and the begin of the next. */
static int mark_frame(struct cut *cut, const struct event *mark)
{
	span_stack *stack = stack_at(&cut->frames, (u32)mark->tid, 0);

	if (cut->phase == AFTER)
		return close_span(cut, stack, stack->count, mark);
	pop_to(stack, 0);
	return open_span(cut, stack, mark);
}

/* For an event that lasts until end_ns. */
static int put_lasting(struct cut *cut, const struct event *event, s64 end_ns)
{
	if (cut->phase == BEFORE && end_ns > cut->options.since_ns)
		heap_push(&cut->crossing, event->ts, ++cut->sequence, event_dup(event));
	return cut->phase == INSIDE ? send_typed(cut, event, false) : 0;
}

static void gather_open(struct cut *cut, struct map *stacks)
{
	map_for_each(slot, stacks) {
		vec_for_each(span, (span_stack *)slot->value) {
			if (span->begin)
				heap_push(&cut->crossing, span->begin->ts, span->sequence,
					  span->begin);
			span->begin = NULL;
		}
	}
}

static int enter(struct cut *cut)
{
	int ret = 0;

	cut->phase = INSIDE;
	gather_open(cut, &cut->blocks);
	gather_open(cut, &cut->async);
	gather_open(cut, &cut->frames);
	while (ret >= 0 && cut->crossing.count) {
		struct event *event = heap_pop(&cut->crossing);

		ret = send_typed(cut, event, true);
		free(event);
	}
	return ret;
}

/* Marks the rest as not recorded, so that no thread's state is carried on into it. */
static int leave(struct cut *cut)
{
	struct event gap = { .ts = cut->options.until_ns,
			     .kind = EVENT_LOST,
			     .cpu = NO_CPU,
			     .tid = NO_TID,
			     .lost = { 0, cut->options.until_ns } };

	cut->phase = AFTER;
	return sink_put(cut->next, &gap);
}

static int put_record(struct cut *cut, const struct event *raw)
{
	free(cut->record);
	cut->record = NULL;
	if (cut->phase != INSIDE || raw->record.type->marker.present)
		return 0;
	if (keeps_thread(cut, raw->tid))
		return sink_put(cut->next, raw);
	cut->record = event_dup(raw);
	return 0;
}

/* A job's later stages name no process, and others' jobs delay ours, so all GPU events stay. */
static bool concerns_kept_thread(struct cut *cut, const struct event *event)
{
	if (event->kind == EVENT_SWITCH && keeps_thread(cut, event->sched_switch.next_tid))
		return true;
	if (event->kind == EVENT_WAKE && keeps_thread(cut, event->wake.tid))
		return true;
	return event->kind == EVENT_GPU || event->kind == EVENT_VBLANK ||
	       keeps_thread(cut, event->tid);
}

static int put_kernel_event(struct cut *cut, const struct event *event)
{
	int ret = 0;

	if (cut->phase != INSIDE || !concerns_kept_thread(cut, event))
		return 0;
	if (!(event->flags & EVENT_DECODED))
		return send_typed(cut, event, false);
	if (cut->record)
		ret = sink_put(cut->next, cut->record);
	free(cut->record);
	cut->record = NULL;
	return ret < 0 ? ret : sink_put(cut->next, event);
}

static int put_timed(struct cut *cut, const struct event *event)
{
	switch (event->kind) {
	case EVENT_RECORD:
		return put_record(cut, event);
	case EVENT_EXT:
		return 0;
	case EVENT_SWITCH:
	case EVENT_WAKE:
	case EVENT_EXEC:
	case EVENT_GPU:
	case EVENT_VBLANK:
		return put_kernel_event(cut, event);
	case EVENT_BEGIN:
		return open_span(cut, stack_at(&cut->blocks, (u32)event->tid, 0), event);
	case EVENT_END:
		return end_block(cut, event);
	case EVENT_ASYNC_BEGIN:
		return open_span(cut, stack_at(&cut->async, async_key(event), event->span.id),
				 event);
	case EVENT_ASYNC_END:
		return end_async(cut, event);
	case EVENT_FRAME:
		return mark_frame(cut, event);
	case EVENT_LOST:
		return put_lasting(cut, event, event->lost.until_ns);
	default:
		if (!keeps_thread(cut, event->tid))
			return 0;
		return put_lasting(
			cut, event,
			event->ts + (event->kind == EVENT_SPAN ? event->span.duration_ns : 0));
	}
}

static int cut_put(struct sink *sink, const struct event *event)
{
	struct cut *cut = container_of(sink, struct cut, sink);
	int ret = 0;

	if (!event_has_time(event))
		return event->kind == EVENT_TALLY ? 0 : send_typed(cut, event, false);
	if (cut->phase == BEFORE && event->ts >= cut->options.since_ns)
		ret = enter(cut);
	if (ret >= 0 && cut->phase == INSIDE && event->ts > cut->options.until_ns)
		ret = leave(cut);
	return ret < 0 ? ret : put_timed(cut, event);
}

struct sink *cut_open(struct trace *trace, const struct cut_options *options, struct sink *next)
{
	struct cut *cut = xnew(struct cut);

	*cut = (struct cut){ { cut_put }, next, trace, *options, BEFORE };
	return &cut->sink;
}

int cut_finish(struct sink *sink)
{
	struct cut *cut = container_of(sink, struct cut, sink);
	int ret = cut->phase == BEFORE ? enter(cut) : 0;

	if (cut->block_crosses)
		trace_note(
			cut->trace,
			"this is a cut: the self time of a block that crosses it includes the blocks that were left out");
	if (cut->options.pid_count && trace_has(cut->trace, EVENT_SWITCH))
		trace_note(
			cut->trace,
			"this is cut to some processes: the figures of other threads and of CPUs are not to be trusted");
	return ret;
}

void cut_close(struct sink *sink)
{
	struct cut *cut;

	if (!sink)
		return;
	cut = container_of(sink, struct cut, sink);
	map_release(&cut->blocks, free_stack);
	map_release(&cut->async, free_stack);
	map_release(&cut->frames, free_stack);
	vec_for_each(item, &cut->crossing)
		free(item->value);
	vec_release(&cut->crossing);
	free(cut->record);
	free(cut);
}
