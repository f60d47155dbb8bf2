// SPDX-License-Identifier: MIT
/* Blocks on their threads; async spans, GPU zones and fibers' blocks on lanes of their process. */
#include "base/alloc.h"
#include "trace/describe.h"
#include "write/tracks/layout.h"

struct allocated {
	s64 count, bytes;
};

/* What a thread has allocated so far, and had when each of its open blocks began. */
struct thread_allocations {
	struct allocated total;
	VEC(struct allocated) at_begin; /* by depth */
};

struct block_tracks {
	struct observer observer;
	struct tracks *tracks;
	str_id state_keys[STATE_COUNT];
	str_id self_cost_keys[COST_COLUMNS_MAX];
	VEC(str_id) sources, stacks; /* as text, by id */
	VEC(struct thread_allocations) threads; /* by index */
	bool too_deep;
};

static str_id source_of(struct block_tracks *blocks, u32 id)
{
	struct tracks *tracks = blocks->tracks;
	str_id *source = vec_at(&blocks->sources, id);
	struct site site;

	if (!id || *source)
		return *source;
	site = trace_site(tracks->trace, id);
	if (site.file && site.line)
		*source = tracks_name(tracks, "%s:%u", trace_string(tracks->trace, site.file),
				      site.line);
	else
		*source = site.file;
	return *source;
}

/* One line per caller, innermost first. */
static str_id stack_of(struct block_tracks *blocks, u32 id)
{
	struct trace *trace = blocks->tracks->trace;
	str_id *stack = vec_at(&blocks->stacks, id);
	struct buf lines = { 0 };
	name_list frames = { 0 };

	if (!id || *stack)
		return *stack;
	stack_describe(trace, id, &frames);
	vec_for_each(frame, &frames)
		buf_printf(&lines, "%s%s", lines.len ? "\n" : "", trace_string(trace, *frame));
	*stack = trace_intern(trace, buf_text(&lines));
	vec_release(&frames);
	buf_release(&lines);
	return *stack;
}

static void add_identity(struct block_tracks *blocks, const struct span *span)
{
	struct tracks *tracks = blocks->tracks;

	tracks_add_text(tracks, tracks->keys.text, buf_text(&span->text));
	tracks_add_name(tracks, tracks->keys.source, source_of(blocks, span->site));
	tracks_add_name(tracks, tracks->keys.stack, stack_of(blocks, span->stack));
	tracks_add_name(tracks, tracks->keys.track, span->track);
	if (span->fiber)
		tracks_add_integer(tracks, tracks->keys.fiber, (s64)span->fiber);
	tracks_add_flag(tracks, tracks->keys.is_wait, span->flags & SPAN_WAIT);
	tracks_add_flag(tracks, tracks->keys.begin_unseen, span->flags & SPAN_NO_BEGIN);
}

static void add_costs(struct block_tracks *blocks, const struct costs *measured, bool self)
{
	struct tracks *tracks = blocks->tracks;
	struct costs costs;

	if (!measured->known)
		return;
	costs = *measured;
	costs_derive(tracks->trace, &costs);
	costs_for_each(i, &costs) {
		str_id key = tracks->trace->cost_columns[i].name;

		if (self && !blocks->self_cost_keys[i])
			blocks->self_cost_keys[i] =
				tracks_name(tracks, "self_%s", trace_string(tracks->trace, key));
		tracks_add_integer(tracks, self ? blocks->self_cost_keys[i] : key,
				   (s64)min(costs.value[i], (u64)S64_MAX));
	}
}

static void add_states(struct block_tracks *blocks, const struct span *span)
{
	struct tracks *tracks = blocks->tracks;

	if (!trace_has(tracks->trace, EVENT_SWITCH) || span->flags & SPAN_ON_GPU)
		return;
	for (int state = 0; state < STATE_COUNT; state++) {
		s64 ns = times_known(tracks->trace, &span->times, state);

		if (ns > 0)
			tracks_add_integer(tracks, blocks->state_keys[state], ns);
	}
}

static void add_outcome(struct block_tracks *blocks, const struct span *span)
{
	struct tracks *tracks = blocks->tracks;

	tracks_add_flag(tracks, tracks->keys.unfinished, span->flags & SPAN_NO_END);
	tracks_add_text(tracks, tracks->keys.notes, text_trim(buf_text(&span->annotations)));
	add_states(blocks, span);
	add_costs(blocks, &span->costs, false);
	add_costs(blocks, &span->self_costs, true);
}

static void add_allocations(struct block_tracks *blocks, const struct span *span)
{
	struct tracks *tracks = blocks->tracks;
	struct thread_allocations *thread = vec_at(&blocks->threads, span->thread->index);
	const struct allocated *before = vec_at(&thread->at_begin, span->path->depth);

	if (thread->total.count == before->count)
		return;
	tracks_add_integer(tracks, tracks->keys.allocations, thread->total.count - before->count);
	tracks_add_integer(tracks, tracks->keys.allocated_bytes,
			   thread->total.bytes - before->bytes);
}

static struct slice slice_of(const struct span *span)
{
	return (struct slice){
		.category = span->flags & SPAN_ON_GPU ? CATEGORY_GPU_ZONE : CATEGORY_BLOCK,
		.start_ns = span->start_ns,
		.end_ns = span->end_ns,
		.name = span->name,
		.span = span,
		.depth = span->path->depth,
	};
}

static bool is_too_deep(struct block_tracks *blocks, const struct span *span)
{
	struct tracks *tracks = blocks->tracks;

	if (span->path->depth < tracks->format->max_depth)
		return false;
	if (!blocks->too_deep)
		trace_warn(tracks->trace,
			   "blocks nested more than %u deep are left out of the timeline",
			   tracks->format->max_depth);
	blocks->too_deep = true;
	return true;
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	struct block_tracks *blocks = container_of(self, struct block_tracks, observer);
	struct tracks *tracks = blocks->tracks;
	struct thread_allocations *thread;
	struct slice slice;

	if (span->flags & SPAN_OVERLAPS || span->fiber || is_too_deep(blocks, span))
		return;
	thread = vec_at(&blocks->threads, span->thread->index);
	*vec_at(&thread->at_begin, span->path->depth) = thread->total;
	if (!tracks->format->begin)
		return;
	slice = slice_of(span);
	slice.track = tracks_thread(tracks, span->thread->task);
	add_identity(blocks, span);
	tracks_begin(tracks, &slice);
}

/* It is written whole at its end, which is when we know what lane it fits in. */
static void write_overlapping(struct block_tracks *blocks, const struct span *span)
{
	struct tracks *tracks = blocks->tracks;
	struct slice slice = slice_of(span);

	slice.depth = 0; /* one inside another gets a lane of its own */
	tracks_place(tracks, tracks_process_of(tracks, span->thread->task),
		     span->track ? span->track : span->name, &slice);
	add_identity(blocks, span);
	tracks_begin(tracks, &slice);
	add_outcome(blocks, span);
	tracks_end(tracks, &slice);
}

static void write_nested_end(struct block_tracks *blocks, const struct span *span)
{
	struct tracks *tracks = blocks->tracks;
	struct slice slice = slice_of(span);

	slice.track = tracks_thread(tracks, span->thread->task);
	if (!tracks->format->begin)
		add_identity(blocks, span);
	add_outcome(blocks, span);
	add_allocations(blocks, span);
	tracks_end(tracks, &slice);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct block_tracks *blocks = container_of(self, struct block_tracks, observer);

	if (span->flags & SPAN_OVERLAPS || span->fiber)
		write_overlapping(blocks, span);
	else if (!is_too_deep(blocks, span))
		write_nested_end(blocks, span);
}

/* Beside a thread, which block of a fiber it is in at each moment. */
static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct tracks *tracks = container_of(self, struct block_tracks, observer)->tracks;
	struct slice slice = { .category = CATEGORY_FIBER,
			       .start_ns = interval->start_ns,
			       .end_ns = interval->end_ns };

	if (!interval->span || !interval->span->fiber)
		return;
	tracks_place(tracks, tracks_thread(tracks, interval->thread->task),
		     tracks_name(tracks, "fibers"), &slice);
	slice.name = interval->span->name;
	tracks_add_integer(tracks, tracks->keys.fiber, (s64)interval->span->fiber);
	tracks_whole(tracks, &slice);
}

static void on_event(struct observer *self, const struct event *event)
{
	struct block_tracks *blocks = container_of(self, struct block_tracks, observer);
	const struct thread *thread;
	struct allocated *total;

	if (event->kind != EVENT_ALLOC)
		return;
	thread = model_thread(self->model, event->tid);
	if (!thread)
		return;
	total = &vec_at(&blocks->threads, thread->index)->total;
	total->count++;
	total->bytes = add_saturating(total->bytes, (s64)min(event->memory.size, (u64)S64_MAX));
}

struct block_tracks *block_tracks_new(struct tracks *tracks)
{
	struct block_tracks *blocks = xnew(struct block_tracks);

	blocks->tracks = tracks;
	blocks->state_keys[STATE_RUNNING] = tracks->keys.running_ns;
	blocks->state_keys[STATE_RUNNABLE] = tracks->keys.runnable_ns;
	blocks->state_keys[STATE_BLOCKED] = tracks->keys.blocked_ns;
	blocks->state_keys[STATE_GPU_WAIT] = tracks->keys.gpu_wait_ns;
	blocks->state_keys[STATE_UNKNOWN] = tracks->keys.unknown_ns;
	blocks->observer.span_begin = on_span_begin;
	blocks->observer.span_end = on_span_end;
	if (trace_has(tracks->trace, EVENT_ALLOC))
		blocks->observer.event = on_event;
	if (trace_has(tracks->trace, EVENT_FIBER))
		blocks->observer.interval = on_interval;
	model_observe(tracks->model, &blocks->observer);
	return blocks;
}

void block_tracks_free(struct block_tracks *blocks)
{
	vec_for_each(thread, &blocks->threads)
		vec_release(&thread->at_begin);
	vec_release(&blocks->threads);
	vec_release(&blocks->sources);
	vec_release(&blocks->stacks);
	free(blocks);
}
