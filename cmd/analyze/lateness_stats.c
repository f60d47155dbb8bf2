// SPDX-License-Identifier: MIT
#include "analyze/lateness_stats.h"

#include "base/alloc.h"

#define stats_of(self) container_of(self, struct lateness_stats, observer)

static bool is_outermost(const struct span *span)
{
	return !span->parent && !(span->flags & SPAN_OVERLAPS);
}

static s64 *lateness_of(struct lateness_stats *stats, const struct span *span)
{
	return map_get_or_new(&stats->open_spans, span->serial, 0, sizeof(s64));
}

/* As with frames, only the first after a wake-up can be late. */
static void on_span_begin(struct observer *self, const struct span *span)
{
	struct lateness_stats *stats = stats_of(self);
	const struct thread *thread = span->thread;
	const u32 *ended_in;

	if (!is_outermost(span))
		return;
	ended_in = map_get(&stats->last_ends, thread->index, span->name);
	*lateness_of(stats, span) = ended_in && *ended_in == thread->lead_ins ?
					    0 :
					    thread_lateness(self->model, thread);
}

static void note_end(struct lateness_stats *stats, const struct thread *thread, str_id name)
{
	u32 *ended_in = map_get_or_new(&stats->last_ends, thread->index, name, sizeof(*ended_in));

	*ended_in = thread->lead_ins;
}

static void on_frame_begin(struct observer *self, const struct frame *frame)
{
	if (frame->span)
		*lateness_of(stats_of(self), frame->span) = frame_lateness(frame);
}

static void add_delay(struct block_set *set, str_id name, s64 ns)
{
	struct span delay = { .end_ns = ns, .self_ns = ns, .times.ns[STATE_RUNNABLE] = ns };

	block_stats_add(set, block_set_get(set, name), &delay, true);
}

/* The span's states stay as they are, and so its share of the total. */
static void add_span(struct lateness_stats *stats, str_id name, const struct span *span,
		     s64 late_ns)
{
	struct span whole = *span;

	if (late_ns != TIME_UNKNOWN && !(span->flags & SPAN_INCOMPLETE)) {
		whole.start_ns -= late_ns;
		add_delay(&stats->lateness, name, late_ns);
	}
	block_stats_add(&stats->whole, block_set_get(&stats->whole, name), &whole,
			!span->path->recursive);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct lateness_stats *stats = stats_of(self);
	s64 *late_ns = map_remove(&stats->open_spans, span->serial, 0);
	const struct span *part = selection_part(stats->selection, span);

	if (is_outermost(span))
		note_end(stats, span->end_thread, span->name);
	if (part)
		add_span(stats, span->name, part, late_ns ? *late_ns : TIME_UNKNOWN);
	free(late_ns);
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct lateness_stats *stats = stats_of(self);
	str_id name = block_name_for_frame(model_trace(self->model), stats->selection, frame);

	if (name && frame->span)
		add_span(stats, name, frame->span, frame_lateness(frame));
	else if (name && frame->latency_ns != TIME_UNKNOWN)
		add_delay(&stats->latency, name, frame->latency_ns);
}

void lateness_stats_observe(struct lateness_stats *stats, struct model *model,
			    const struct selection *selection)
{
	stats->selection = selection;
	stats->observer = (struct observer){ .span_begin = on_span_begin,
					     .span_end = on_span_end,
					     .frame_begin = on_frame_begin,
					     .frame_end = on_frame_end };
	model_observe(model, &stats->observer);
}

void lateness_stats_release(struct lateness_stats *stats)
{
	block_set_release(&stats->whole);
	block_set_release(&stats->lateness);
	block_set_release(&stats->latency);
	map_release(&stats->open_spans, free);
	map_release(&stats->last_ends, free);
}
