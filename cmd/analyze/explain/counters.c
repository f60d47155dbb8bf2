// SPDX-License-Identifier: MIT
#include "analyze/explain/counters.h"

#include <math.h>

/* A jump is this many times the change in all but one of so many typical frames. */
#define JUMP_RATIO 5
#define EXCEPTION_IN 8
/* And it is at least this share of the value before. */
#define JUMP_MIN_PERCENT 10
#define JUMPS_MAX 3

/* For each frame, the value before it and the one farthest from that. */
struct frame_changes {
	s64 last_frame_ns;
	VEC(struct counter_jump) frames;
};

static double size_of(const struct counter_jump *change)
{
	return fabs(change->value - change->before);
}

void counter_changes_add(struct counter_changes *changes, s64 frame_ns, struct counter_jump change)
{
	struct frame_changes *counter =
		map_get_or_new(&changes->by_name, change.name, 0, sizeof(*counter));

	if (!counter->frames.count || counter->last_frame_ns != frame_ns)
		vec_push(&counter->frames, change);
	counter->last_frame_ns = frame_ns;
	change.before = vec_last(&counter->frames).before;
	if (size_of(&change) > size_of(&vec_last(&counter->frames)))
		vec_last(&counter->frames) = change;
}

static void free_changes(void *value)
{
	vec_release(&((struct frame_changes *)value)->frames);
	free(value);
}

void counter_changes_release(struct counter_changes *changes)
{
	map_release(&changes->by_name, free_changes);
}

static bool is_jump(const struct counter_jump *change, const struct frame_changes *typical,
		    u64 typical_frames)
{
	u64 comparable = 0;

	if (!(size_of(change) > fabs(change->before) * JUMP_MIN_PERCENT / 100))
		return false;
	if (!typical)
		return true;
	vec_for_each(usual, &typical->frames)
		comparable += size_of(usual) * JUMP_RATIO > size_of(change);
	return comparable * EXCEPTION_IN <= typical_frames;
}

static int largest_first(const void *a, const void *b)
{
	const struct counter_jump *x = a, *y = b;
	double x_share = size_of(x) / fmax(fabs(x->before), fabs(x->value));
	double y_share = size_of(y) / fmax(fabs(y->before), fabs(y->value));

	return compare(y_share, x_share) ?: compare(x->name, y->name);
}

void frame_find_jumps(struct slow_frame *frame, const struct counter_changes *slow,
		      const struct counter_changes *typical, u64 typical_frames)
{
	if (!typical_frames)
		return;
	map_for_each(slot, &slow->by_name) {
		const struct frame_changes *counter = slot->value;

		if (is_jump(counter->frames.items, map_get(&typical->by_name, slot->a, 0),
			    typical_frames))
			vec_push(&frame->jumps, counter->frames.items[0]);
	}
	vec_sort(&frame->jumps, largest_first);
	frame->jumps.count = min(frame->jumps.count, (size_t)JUMPS_MAX);
}
