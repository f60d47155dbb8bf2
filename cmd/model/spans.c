// SPDX-License-Identifier: MIT
/* Pairs begins with ends, nests blocks, and gives each span its times and costs. */
#include "base/alloc.h"
#include "model/internal.h"
#include "trace/pairing.h"

/* Chrome JSON's writers round a start and a duration separately, many to the microsecond. */
#define ROUNDING_NS NSEC_PER_USEC
/* Deeper than this, an id is more likely to be used again and again with no end. */
#define ASYNC_NESTING_MAX 256

static struct call_path *path_add(struct model *model, const struct call_path *parent, str_id name)
{
	struct call_path *node = arena_new(&model->arena, struct call_path);
	u32 *first = vec_at(&model->first_paths, name);

	*node = (struct call_path){ parent, name, (u32)model->paths.count,
				    parent ? parent->depth + 1 : 0 };
	vec_push(&model->paths, node);
	if (!*first) {
		*first = node->index + 1;
		return node;
	}
	for (const struct call_path *above = parent; above && !node->recursive;
	     above = above->parent)
		node->recursive = above->name == name;
	map_put(&model->other_paths, parent ? parent->index + 1ULL : 0, name, node);
	return node;
}

static inline const struct call_path *path_find(struct model *model, const struct call_path *parent,
						str_id name)
{
	u32 first = name < model->first_paths.count ? model->first_paths.items[name] : 0;
	struct call_path *node;

	if (likely(first) && model->paths.items[first - 1]->parent == parent)
		return model->paths.items[first - 1];
	node = map_get(&model->other_paths, parent ? parent->index + 1ULL : 0, name);
	return likely(node) ? node : path_add(model, parent, name);
}

/* Spans are reused with their buffers, and only what a span reads is set. */
static inline struct open_span *span_new(struct model *model, struct thread *thread,
					 struct span *parent, const struct event *event)
{
	struct open_span *open = model->free_spans;
	struct span *span;

	if (unlikely(!open)) {
		open = xnew(struct open_span);
		open->span.slot = (u32)model->all_spans.count;
		vec_push(&model->all_spans, open);
	}
	model->free_spans = open->next;
	open->next = NULL;
	open->is_open = true;
	open->is_whole = open->is_due = false;
	open->unwound = 0;
	open->limit_ns = parent ? opened(parent)->limit_ns : S64_MAX;

	span = &open->span;
	span->serial = ++model->span_count;
	span->name = event->name;
	span->track = event->span.track;
	span->site = event->site;
	span->stack = event->stack;
	if (unlikely(tracked(thread)->next_stack) &&
	    tracked(thread)->next_stack_block == event->name)
		span->stack = tracked(thread)->next_stack;
	span->flags = event->flags & EVENT_INFERRED ? SPAN_NO_BEGIN : 0;
	if (trace_site_is_wait(model->trace, event->site))
		span->flags |= SPAN_WAIT;
	span->id = event->span.id;
	span->fiber = 0;
	span->thread = thread;
	span->end_thread = thread;
	span->parent = parent;
	span->path = path_find(model, parent ? parent->path : NULL, event->name);
	span->text.len = span->annotations.len = 0;
	if (event->text.len)
		buf_put_text(&span->text, event->text);
	span->start_ns = model->now;
	span->times = thread->times; /* until the end, when this is subtracted */
	span->self_times = (struct times){ 0 };
	span->costs.known = span->self_costs.known = 0;
	tracked(thread)->next_stack = 0;
	return open;
}

static bool may_nest(const struct event *event)
{
	if (event->kind == EVENT_BEGIN)
		return true;
	return event->kind == EVENT_SPAN && !event->span.track &&
	       !(event->flags & (EVENT_OVERLAPS | EVENT_ON_GPU));
}

static void expect_end(struct model *model, struct open_span *open, s64 duration_ns)
{
	open->is_whole = true;
	open->limit_ns = model->now + duration_ns;
	heap_push(&model->known_ends, open->limit_ns, -(s64)open->span.serial, open);
}

static out_of_line void supply_costs(struct model *model, struct span *span)
{
	struct cost_sample sample = { .thread = span->thread, .span = span, .ts = span->start_ns };

	model->costs->supply(model->costs, span);
	if (!model->wants_cost_samples)
		return;
	for (size_t i = 0; model->costs->line_at(model->costs, i, &sample); i++)
		notify(model, cost_sample, &sample);
}

/* The span's times are set. */
static inline void span_close(struct model *model, struct open_span *open)
{
	struct span *span = &open->span;

	span->end_ns = model->now;
	if (unlikely(span->self_costs.known | span->costs.known)) {
		costs_add(&span->costs, &span->self_costs);
		if (span->parent)
			costs_add(&span->parent->costs, &span->costs);
	}
	if (unlikely(model->costs))
		supply_costs(model, span);
	notify(model, span_end, span);
	if (unlikely(open->frame))
		frame_end(model, open->frame, !(span->flags & SPAN_INCOMPLETE));
	open->frame = NULL;
	open->is_open = false;
	open->next = model->free_spans;
	model->free_spans = open;
}

/* clocks are those that span->times was read from at the beginning. */
static inline void set_block_times(struct span *span, const struct times *clocks)
{
	span->self_ns = 0;
	for (int state = 0; state < STATE_COUNT; state++) {
		span->times.ns[state] = clocks->ns[state] - span->times.ns[state];
		span->self_ns += span->self_times.ns[state];
	}
}

/* The thread is settled. */
static inline void pop_block(struct model *model, struct thread *thread, u32 flags)
{
	struct span *span = thread->top;

	if (unlikely(tracked(thread)->held.thread))
		thread_tell_held(model, tracked(thread)); /* it points to the span */
	set_block_times(span, &thread->times);
	span->flags |= flags;
	thread->top = span->parent;
	if (unlikely(thread->fiber))
		fiber_remove_block(tracked(thread), span);
	span_close(model, opened(span));
}

/*
 * A whole span that is cut short, or held open by a child, has the wrong length: it is
 * incomplete.
 */
static inline u32 flags_at_forced_end(const struct model *model, const struct open_span *open)
{
	return open->is_whole && open->limit_ns == model->now ? 0 : SPAN_NO_END;
}

static inline void pop_due_blocks(struct model *model, struct thread *thread)
{
	while (unlikely(thread->top && opened(thread->top)->is_due))
		pop_block(model, thread, flags_at_forced_end(model, opened(thread->top)));
}

void spans_end_due(struct model *model, struct tracked_thread *thread)
{
	pop_due_blocks(model, &thread->thread);
}

static void close_overlapping(struct model *model, struct open_span *open, bool on_its_thread)
{
	overlap_end(model, open, on_its_thread);
	span_close(model, open);
}

/* Async spans with one key end from the inside out, so a later one lies within the earlier. */
static struct span *async_parent(const struct model *model, const struct thread *thread,
				 const struct event *begin)
{
	struct open_span *open = map_get(&model->async_spans, async_key(begin), begin->span.id);

	if (likely(!open) || open->span.thread != thread || open->span.name != begin->name ||
	    open->span.path->depth + 1 >= ASYNC_NESTING_MAX)
		return NULL;
	return &open->span;
}

/*
 * For a whole span that outlasts the block that it starts in. If that is by rounding, it is
 * either the last in that block or the first after it. Returns whether it nests now.
 */
static out_of_line bool make_fit(struct model *model, struct tracked_thread *owner,
				 const struct event *event, s64 *duration_ns)
{
	struct thread *thread = &owner->thread;

	while (thread->top && model->now + *duration_ns > opened(thread->top)->limit_ns) {
		struct open_span *top = opened(thread->top);
		s64 inside_ns = top->limit_ns - model->now, outside_ns = *duration_ns - inside_ns;

		if (!top->is_whole || inside_ns <= 0 || min(inside_ns, outside_ns) > ROUNDING_NS) {
			trace_note(
				model->trace,
				"some blocks overlap without nesting: the later of each two is left out of the call tree, and so counts towards the self time of both");
			return false;
		}
		if (outside_ns < inside_ns) {
			*duration_ns = inside_ns;
			break;
		}
		thread_account_time(model, owner, NULL);
		pop_block(model, thread, 0);
	}
	return true;
}

/* Makes room on a full stack. */
static out_of_line void unwind(struct model *model, struct tracked_thread *owner)
{
	struct thread *thread = &owner->thread;
	struct span *kept = unended_at_limit(model, thread)->parent;

	thread_account_time(model, owner, NULL);
	while (current_stack(thread) != kept) {
		const struct open_span *open = opened(thread->top);

		if (kept)
			opened(kept)->unwound += open->unwound + !open->is_whole;
		pop_block(model, thread, flags_at_forced_end(model, open));
	}
	pop_due_blocks(model, thread);
}

void spans_begin(struct model *model, struct tracked_thread *owner, const struct event *event)
{
	struct thread *thread = &owner->thread;
	s64 duration_ns = event->span.duration_ns;
	bool nests = may_nest(event);
	struct span *parent = NULL;
	struct open_span *open;

	if (event->kind == EVENT_SPAN && nests && thread->top &&
	    unlikely(event->ts + duration_ns > opened(thread->top)->limit_ns))
		nests = make_fit(model, owner, event, &duration_ns);
	if (unlikely(nests && thread->top && thread->top->path->depth + 1 >= LIMIT_NESTING) &&
	    current_stack(thread))
		unwind(model, owner);
	if (!(event->flags & EVENT_ON_GPU))
		thread_account_time(model, owner, NULL);
	if (likely(nests))
		parent = current_stack(thread);
	else if (event->kind == EVENT_ASYNC_BEGIN)
		parent = async_parent(model, thread, event);
	open = span_new(model, thread, parent, event);
	if (likely(nests)) {
		thread->top = &open->span;
		if (unlikely(thread->fiber))
			fiber_add_block(owner, open);
	} else {
		open->span.flags |= SPAN_OVERLAPS | (event->flags & EVENT_ON_GPU ? SPAN_ON_GPU : 0);
		overlap_begin(model, open, event);
	}
	if (event->kind == EVENT_SPAN)
		expect_end(model, open, duration_ns);
	else if (event->kind == EVENT_ASYNC_BEGIN)
		open->next = map_put(&model->async_spans, async_key(event), event->span.id, open);
	notify(model, span_begin, &open->span);
	if (unlikely(event->name == model->frames.block || model->frames.pattern))
		frames_span_begin(model, open);
}

/* For a block that is still open when something around it ends. */
static void cut_short(struct model *model, struct thread *thread)
{
	const struct open_span *open = opened(thread->top);

	if (open->is_whole && open->limit_ns > model->now)
		trace_warn(
			model->trace,
			"a \"%.200s\" block outlasted the block around it, and was cut at that one's end",
			trace_string(model->trace, open->span.name));
	if (!open->is_whole)
		unmarked_fibers_unended(model, &open->span, true);
	pop_block(model, thread, flags_at_forced_end(model, open));
}

/* If it was deep recursion after all, its ends must not close the blocks around it. */
static inline bool ends_unwound_block(struct open_span *open, const struct event *end)
{
	if (likely(!open->unwound) || end->name || end->span.id)
		return false;
	open->unwound--;
	return true;
}

void spans_end(struct model *model, struct tracked_thread *owner, const struct event *event)
{
	struct thread *thread = &owner->thread;
	struct span *span = thread->top;

	while (span && (opened(span)->is_whole || !end_matches(event, span->name, span->id)))
		span = span->parent;
	if (unlikely(!span) || unlikely(ends_unwound_block(opened(span), event))) {
		unmarked_fibers_stray_end(model, thread, event);
		notify(model, stray_end, event);
		return;
	}
	thread_account_time(model, owner, NULL);
	if (unlikely(thread->top != span))
		unended_warn_inside(model, thread, span);
	while (unlikely(thread->top != span))
		cut_short(model, thread);
	pop_block(model, thread, event->flags & EVENT_INFERRED ? SPAN_NO_END : 0);
	pop_due_blocks(model, thread);
}

void spans_end_async(struct model *model, struct tracked_thread *thread, const struct event *event)
{
	struct open_span *open = map_remove(&model->async_spans, async_key(event), event->span.id);

	if (!open || !async_scope_lasts(model->trace, event, open->span.start_ns)) {
		notify(model, stray_end, event);
		return;
	}
	if (open->next)
		map_put(&model->async_spans, async_key(event), event->span.id, open->next);
	if (event->flags & EVENT_INFERRED)
		open->span.flags |= SPAN_NO_END;
	open->span.end_thread = &thread->thread;
	close_overlapping(model, open, open->span.thread == &thread->thread);
}

void spans_end_known(struct model *model, s64 until_ns)
{
	while (model->known_ends.count && model->known_ends.items[0].key <= until_ns) {
		struct heap_item end = model->known_ends.items[0];
		struct open_span *open = heap_pop(&model->known_ends);
		struct thread *thread = open->span.thread;

		if (!open->is_open || open->span.serial != (u64)-end.tie)
			continue; /* it was cut short */
		model->now = end.key;
		if (unlikely(open->span.fiber)) {
			open->is_due = true;
			if (open->fiber->top)
				continue; /* it ends when its fiber is resumed */
			thread = &open->fiber->thread->thread;
		}
		if (!(open->span.flags & SPAN_ON_GPU))
			thread->last_ns = model->now;
		if (open->span.flags & SPAN_OVERLAPS) {
			close_overlapping(model, open, true);
			continue;
		}
		open->is_due = true;
		thread_account_time(model, tracked(thread), NULL);
		pop_due_blocks(model, thread);
	}
}

void spans_abandon(struct model *model, struct tracked_thread *thread)
{
	if (!thread->has_exited)
		thread_account_time(model, thread, NULL);
	unended_warn_inside(model, &thread->thread, NULL);
	while (thread->thread.top) {
		unmarked_fibers_unended(model, thread->thread.top, false);
		pop_block(model, &thread->thread,
			  flags_at_forced_end(model, opened(thread->thread.top)));
	}
	if (thread->fiber)
		fiber_suspend(model, thread);
}

void spans_abandon_suspended(struct model *model, struct fiber *fiber)
{
	while (fiber->top) {
		struct span *span = fiber->top;

		fiber->top = span->parent;
		set_block_times(span, &fiber->times);
		span->flags |= SPAN_NO_END;
		span->end_thread = &fiber->thread->thread;
		span_close(model, opened(span));
	}
}

static int latest_first(const void *a, const void *b)
{
	return compare((*(struct open_span *const *)b)->span.serial,
		       (*(struct open_span *const *)a)->span.serial);
}

void spans_abandon_async(struct model *model)
{
	vec_sort(&model->all_spans, latest_first);
	vec_for_each(each, &model->all_spans) {
		struct span *span = &(*each)->span;
		bool outlived;

		if (!(*each)->is_open)
			continue;
		span->flags |= SPAN_NO_END;
		model->now = max(span->thread->last_ns, span->thread->accounted_ns);
		/* A span inside it may have ended later, on another thread. */
		outlived = (*each)->children_end_ns > model->now;
		model->now = max(model->now, (*each)->children_end_ns);
		close_overlapping(model, *each, !outlived);
	}
}

void spans_release(struct model *model)
{
	vec_for_each(each, &model->all_spans) {
		buf_release(&(*each)->span.text);
		buf_release(&(*each)->span.annotations);
		free(*each);
	}
	vec_release(&model->all_spans);
	vec_release(&model->known_ends);
	vec_release(&model->paths);
	map_release(&model->async_spans, NULL);
	map_release(&model->overlap_groups, free);
	map_release(&model->fibers, free);
	map_release(&model->unpaired, free);
	map_release(&model->other_paths, NULL);
	vec_release(&model->first_paths);
}
