// SPDX-License-Identifier: MIT
#include "order/open_spans.h"

#include "base/alloc.h"
#include "trace/pairing.h"

/* With malloc's overhead, and the spare room in a vector and a map. */
#define BEGIN_BYTES 184
#define STACK_BYTES 320

#define SET_OF_FIBERS (1ULL << 32) /* in no str_id */

/* What is open in one thread, or in one scope. */
struct span_stack {
	VEC(struct open_begin) spans;
	s32 owner; /* the id of that thread or scope */
	u32 generation; /* of the task that had the id */
};

struct span_key {
	struct map *map;
	u64 a, b;
	s32 owner;
};

/* The sequence numbers from first to last. */
struct sequence_range {
	s64 first, last;
};

#define NO_SEQUENCES ((struct sequence_range){ 0, 0 })

static void forget(struct open_spans *spans, struct open_begin *span)
{
	spans->bytes -= span->bytes;
	free(span->copy);
}

static void pop_to(struct open_spans *spans, struct span_stack *stack, size_t count)
{
	while (stack->spans.count > count)
		forget(spans, &stack->spans.items[--stack->spans.count]);
}

static void free_stack(struct open_spans *spans, struct span_stack *stack)
{
	pop_to(spans, stack, 0);
	vec_release(&stack->spans);
	free(stack);
	spans->bytes -= STACK_BYTES;
}

/* What an earlier thread with the owner's id left open will never end. */
static void check_owner(struct open_spans *spans, struct span_stack *stack, s64 ts)
{
	const struct task *task = trace_find_task(spans->trace, stack->owner, ts);
	u32 generation = task ? task->generation : 0;

	if (generation > stack->generation) {
		pop_to(spans, stack, 0);
		stack->generation = generation;
	}
}

/* The last switch of the event's thread, or NULL. */
static const struct open_begin *last_switch(struct open_spans *spans, const struct event *event)
{
	struct span_stack *stack = map_get(&spans->switches, (u32)event->tid, 0);

	if (likely(!stack))
		return NULL;
	check_owner(spans, stack, event->ts);
	return stack->spans.count ? stack->spans.items : NULL;
}

static struct event switch_before(const struct event *edge, const struct open_begin *on)
{
	return (struct event){ .ts = edge->ts,
			       .kind = EVENT_FIBER,
			       .buffer = edge->buffer,
			       .cpu = edge->cpu,
			       .tid = edge->tid,
			       .span = { .id = on->fiber, .scope = on->scope } };
}

bool open_spans_fiber_of(struct open_spans *spans, const struct event *edge, struct event *out)
{
	const struct open_begin *last = last_switch(spans, edge);

	if (last)
		*out = switch_before(edge, last);
	return last;
}

/* As in the model, an end on a fiber that has no blocks is for the thread's own. */
static struct span_key block_key(struct open_spans *spans, const struct event *edge)
{
	const struct open_begin *last = last_switch(spans, edge);

	if (last && last->fiber &&
	    (edge->kind == EVENT_BEGIN || map_get(&spans->fibers, (u32)last->scope, last->fiber)))
		return (struct span_key){ &spans->fibers, (u32)last->scope, last->fiber,
					  last->scope };
	return (struct span_key){ &spans->blocks, (u32)edge->tid, 0, edge->tid };
}

/* As in the model, the fibers of a process share each set. */
static struct span_key frame_key(struct open_spans *spans, const struct event *mark)
{
	const struct open_begin *last = last_switch(spans, mark);

	if (last && last->fiber)
		return (struct span_key){ &spans->frames, (u32)last->scope,
					  SET_OF_FIBERS | mark->name, last->scope };
	return (struct span_key){ &spans->frames, (u32)mark->tid, mark->name, mark->tid };
}

static struct span_key key_of(struct open_spans *spans, const struct event *event)
{
	if (event->kind == EVENT_ASYNC_BEGIN || event->kind == EVENT_ASYNC_END)
		return (struct span_key){ &spans->async, async_key(event), event->span.id,
					  event->span.scope };
	if (event->kind == EVENT_FRAME)
		return frame_key(spans, event);
	if (event->kind == EVENT_FIBER)
		return (struct span_key){ &spans->switches, (u32)event->tid, 0, event->tid };
	return block_key(spans, event);
}

void open_spans_push(struct open_spans *spans, const struct event *begin, enum begin_use use)
{
	struct span_key key = key_of(spans, begin);
	struct span_stack *stack = map_get(key.map, key.a, key.b);
	const struct open_begin *last = last_switch(spans, begin);
	/* The number in between is for its switch. */
	struct open_begin span = { .sequence = spans->sequence += 2,
				   .start_ns = begin->ts,
				   .id = begin->span.id,
				   .fiber = last ? last->fiber : 0,
				   .scope = last ? last->scope : 0,
				   .name = begin->name,
				   .wanted = use != BEGIN_UNWANTED };

	if (unlikely(!stack)) {
		stack = map_get_or_new(key.map, key.a, key.b, sizeof(*stack));
		stack->owner = key.owner;
		spans->bytes += STACK_BYTES;
	}
	check_owner(spans, stack, begin->ts);
	if (begin->kind == EVENT_FIBER) {
		span.fiber = begin->span.id;
		span.scope = begin->span.scope;
	}
	if (begin->kind == EVENT_FRAME || begin->kind == EVENT_FIBER)
		pop_to(spans, stack, 0);
	span.bytes = BEGIN_BYTES + (u32)trace_text(spans->trace, begin->name).len;
	if (use == BEGIN_COPIED) {
		span.copy = event_dup(begin);
		span.bytes += (u32)event_packed_size(begin);
	}
	spans->bytes += span.bytes;
	vec_push(&stack->spans, span);
}

bool open_spans_pop(struct open_spans *spans, const struct event *end, struct open_begin *out)
{
	struct span_key key = key_of(spans, end);
	struct span_stack *stack = map_get(key.map, key.a, key.b);
	size_t depth;

	if (!stack)
		return false;
	check_owner(spans, stack, end->ts);
	depth = stack->spans.count;
	while (end->kind == EVENT_END && depth &&
	       !end_matches(end, stack->spans.items[depth - 1].name,
			    stack->spans.items[depth - 1].id))
		depth--;
	if (depth) {
		*out = stack->spans.items[depth - 1];
		out->copy = NULL;
		pop_to(spans, stack, depth - 1);
	}
	if ((key.map == &spans->async || key.map == &spans->fibers) && !stack->spans.count)
		free_stack(spans, map_remove(key.map, key.a, key.b));
	return depth;
}

static void take_copy(struct open_spans *spans, struct open_begin *span, heap_t *heap)
{
	if ((span->copy->kind == EVENT_BEGIN || span->copy->kind == EVENT_FRAME) &&
	    (span->fiber || map_get(&spans->switches, (u32)span->copy->tid, 0))) {
		struct event change = switch_before(span->copy, span);

		heap_push(heap, span->start_ns, span->sequence - 1, event_dup(&change));
	}
	heap_push(heap, span->start_ns, span->sequence, span->copy);
	span->copy = NULL;
}

static void take_copies(struct open_spans *spans, const struct map *stacks, s64 ts, heap_t *heap)
{
	map_for_each(slot, stacks) {
		struct span_stack *stack = slot->value;

		check_owner(spans, stack, ts);
		vec_for_each(span, &stack->spans) {
			if (span->copy)
				take_copy(spans, span, heap);
		}
	}
}

void open_spans_take_copies(struct open_spans *spans, s64 ts, heap_t *heap)
{
	take_copies(spans, &spans->blocks, ts, heap);
	take_copies(spans, &spans->fibers, ts, heap);
	take_copies(spans, &spans->switches, ts, heap);
	take_copies(spans, &spans->async, ts, heap);
	take_copies(spans, &spans->frames, ts, heap);
}

static void empty_ended_threads(struct open_spans *spans, const struct map *stacks, s64 ended_ns)
{
	map_for_each(slot, stacks) {
		struct span_stack *stack = slot->value;
		const struct task *task = trace_find_task(spans->trace, stack->owner, ended_ns);

		if (stack->spans.count && task && task_ended_before(task, ended_ns) &&
		    !task_ended_before(task, vec_last(&stack->spans).start_ns))
			pop_to(spans, stack, 0);
	}
}

/* Forgets the spans in the range, and the stacks that are empty then. */
static void prune_stacks(struct open_spans *spans, struct map *stacks, struct sequence_range range)
{
	struct map all = *stacks;

	*stacks = (struct map){ 0 };
	map_for_each(slot, &all) {
		struct span_stack *stack = slot->value;
		size_t kept = 0;

		vec_for_each(span, &stack->spans) {
			if (span->sequence < range.first || span->sequence > range.last)
				stack->spans.items[kept++] = *span;
			else
				forget(spans, span);
		}
		stack->spans.count = kept;
		if (kept)
			map_put(stacks, slot->a, slot->b, stack);
		else
			free_stack(spans, stack);
	}
	map_release(&all, NULL);
}

static void prune(struct open_spans *spans, struct sequence_range range)
{
	prune_stacks(spans, &spans->blocks, range);
	prune_stacks(spans, &spans->fibers, range);
	prune_stacks(spans, &spans->async, range);
	prune_stacks(spans, &spans->frames, range);
}

typedef VEC(const struct open_begin *) begin_list;

static void list_spans(const struct map *stacks, begin_list *list)
{
	map_for_each(slot, stacks)
		vec_for_each(span, &((const struct span_stack *)slot->value)->spans)
			vec_push(list, span);
}

static int by_sequence(const void *a, const void *b)
{
	return compare((*(const struct open_begin *const *)a)->sequence,
		       (*(const struct open_begin *const *)b)->sequence);
}

static const char *title_of(const struct trace *trace, const struct open_begin *span)
{
	return span->name ? trace_string(trace, span->name) : "frame";
}

/*
 * Forgets half. The oldest are likely to be those around everything, and the newest to end
 * soon, so it is the half in between. Returns false if there are too few.
 */
static bool thin_out(struct open_spans *spans)
{
	begin_list list = { 0 };
	size_t quarter;

	list_spans(&spans->blocks, &list);
	list_spans(&spans->fibers, &list);
	list_spans(&spans->async, &list);
	list_spans(&spans->frames, &list);
	vec_sort(&list, by_sequence);
	quarter = list.count / 4;
	if (quarter && !spans->has_thinned)
		trace_warn(
			spans->trace,
			"more spans were open than --flight-memory has room for, so some were forgotten, such as \"%.200s\": is its end missing?",
			title_of(spans->trace, list.items[2 * quarter]));
	if (quarter) {
		spans->has_thinned = true;
		prune(spans, (struct sequence_range){ list.items[quarter]->sequence,
						      list.items[3 * quarter]->sequence });
	}
	vec_release(&list);
	return quarter;
}

static void mark_stacks(struct trace *trace, const struct map *stacks)
{
	map_for_each(slot, stacks) {
		vec_for_each(span, &((const struct span_stack *)slot->value)->spans) {
			trace_mark_string(trace, span->name);
			if (span->copy)
				trace_mark_event(trace, span->copy);
		}
	}
}

void open_spans_mark(struct open_spans *spans, s64 ended_ns, size_t limit_bytes)
{
	empty_ended_threads(spans, &spans->blocks, ended_ns);
	empty_ended_threads(spans, &spans->frames, ended_ns);
	empty_ended_threads(spans, &spans->switches, ended_ns);
	prune_stacks(spans, &spans->switches, NO_SEQUENCES);
	prune(spans, NO_SEQUENCES);
	while (spans->bytes > limit_bytes && thin_out(spans))
		;
	mark_stacks(spans->trace, &spans->blocks);
	mark_stacks(spans->trace, &spans->fibers);
	mark_stacks(spans->trace, &spans->async);
	mark_stacks(spans->trace, &spans->frames);
	map_for_each(slot, &spans->async)
		trace_mark_string(spans->trace, async_key_name(slot->a));
}

void open_spans_release(struct open_spans *spans)
{
	const struct sequence_range all = { 0, S64_MAX };

	prune(spans, all);
	prune_stacks(spans, &spans->switches, all);
}
