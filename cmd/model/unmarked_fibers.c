// SPDX-License-Identifier: MIT
/*
 * Warns of fibers whose switches are not marked. longjmp() leaves a begin without an end, and a
 * late start an end without a begin. Only a change of stacks leaves both, and in that order.
 */
#include "model/internal.h"

struct unpaired_edges {
	bool was_skipped;
	const struct thread *stray_thread; /* of the last end without a begin, or NULL */
	s64 stray_ns;
	bool stray_repeats; /* a late start leaves a thread with only one */
};

/* NULL if there is another explanation. */
static struct unpaired_edges *edges_of(struct model *model, const struct thread *thread,
				       str_id name)
{
	if (!name || model->has_fibers || model->trace->summary.losses.count)
		return NULL;
	return map_get_or_new(&model->unpaired, (u32)thread->task->pid, name,
			      sizeof(struct unpaired_edges));
}

/* It names no block, or there would be one for each block of every fiber. */
static void warn(struct model *model)
{
	/* A loss that the scan has yet to meet would explain it. */
	if (model->options.guesses_frames) {
		model->needs_hindsight = true;
		return;
	}
	trace_warn(
		model->trace,
		"blocks end out of order or on another thread, so they count as partial: if the program switches fibers or coroutines, mark that with TRACEMARK_FIBER_ENTER() and TRACEMARK_FIBER_LEAVE()");
}

void unmarked_fibers_stray_end(struct model *model, const struct thread *thread,
			       const struct event *end)
{
	struct unpaired_edges *edges = edges_of(model, thread, end->name);

	if (!edges || end->flags & EVENT_INFERRED)
		return;
	if (edges->was_skipped)
		warn(model);
	edges->was_skipped = false;
	edges->stray_repeats |= edges->stray_thread == thread;
	edges->stray_thread = thread;
	edges->stray_ns = model->now;
}

void unmarked_fibers_unended(struct model *model, const struct span *span, bool was_skipped)
{
	struct unpaired_edges *edges = edges_of(model, span->thread, span->name);

	if (!edges)
		return;
	edges->was_skipped |= was_skipped;
	if (edges->stray_thread && edges->stray_ns > span->start_ns &&
	    (was_skipped || edges->stray_repeats))
		warn(model);
}
