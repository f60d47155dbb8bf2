// SPDX-License-Identifier: MIT
/*
 * The thread states of spans that take no part in their thread's nesting. A thread may have
 * hundreds of requests open, and nothing says which one it works on. So among the spans of one
 * name, each moment of the thread goes to the first that ends, and is unknown to the others.
 */
#include "model/internal.h"

/* Most threads have spans of one name open at a time, and then need no map. */
static struct overlap_group *group_of(struct model *model, const struct span *span)
{
	struct overlap_group *own = &tracked(span->thread)->overlaps;
	struct map *others = &model->overlap_groups;

	if (own->name == span->name && own->count)
		return own;
	if (!own->count && !map_get(others, span->thread->index, span->name))
		return own;
	return map_get_or_new(others, span->thread->index, span->name, sizeof(*own));
}

void overlap_begin(struct model *model, struct open_span *open, const struct event *begin)
{
	struct span *span = &open->span;

	open->children_end_ns = span->start_ns;
	open->children_ns = 0;
	open->children_times = (struct times){ 0 };
	open->group = NULL;
	if (span->flags & SPAN_ON_GPU ||
	    (begin->kind == EVENT_ASYNC_BEGIN && begin->flags & EVENT_MIGRATES))
		return;
	open->group = group_of(model, span);
	open->group->name = span->name;
	if (!open->group->count++)
		open->group->given = span->thread->times;
}

/* span->times are still those of the thread at its beginning. */
static void take_states(struct open_span *open)
{
	struct span *span = &open->span;
	const s64 *thread_ns = span->thread->times.ns;
	s64 *given_ns = open->group->given.ns, *self_ns = span->self_times.ns;

	for (int state = 0; state < STATE_UNKNOWN; state++) {
		s64 own_ns =
			thread_ns[state] - span->times.ns[state] - open->children_times.ns[state];
		s64 left_ns = min(thread_ns[state] - given_ns[state], self_ns[STATE_UNKNOWN]);

		self_ns[state] = min(own_ns, left_ns);
		self_ns[STATE_UNKNOWN] -= self_ns[state];
		given_ns[state] += self_ns[state];
	}
}

void overlap_end(struct model *model, struct open_span *open, bool on_its_thread)
{
	struct span *span = &open->span;
	struct tracked_thread *thread = tracked(span->thread);

	span->self_ns = model->now - span->start_ns - open->children_ns;
	span->self_times = (struct times){ .ns[STATE_UNKNOWN] = span->self_ns };
	if (on_its_thread && open->group && !thread->has_exited) {
		thread_account_time(model, thread, NULL);
		if (span->thread->accounted_ns == model->now)
			take_states(open);
	}
	span->times = span->self_times;
	if (open->children_ns)
		times_add(&span->times, &open->children_times);

	if (span->parent) {
		times_add(&opened(span->parent)->children_times, &span->times);
		opened(span->parent)->children_ns += model->now - span->start_ns;
		opened(span->parent)->children_end_ns = model->now;
	}
	if (open->group && !--open->group->count && open->group != &thread->overlaps)
		free(map_remove(&model->overlap_groups, span->thread->index, span->name));
}
