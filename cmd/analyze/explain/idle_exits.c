// SPDX-License-Identifier: MIT
/*
 * A quick disk answers sooner than a CPU wakes. The largest part of a thousand cold reads is
 * then the waking, but the reads are what to fix.
 */
#include "analyze/explain/idle_exits.h"

#include "analyze/explain/blame_wait.h"

static struct cause *waits_before(struct slow_frame *frame, const struct cause *exits)
{
	if (exits->reason != REASON_IDLE_EXIT || !exits->site || !cause_has_many_waits(exits))
		return NULL;
	vec_for_each(cause, &frame->causes)
		if (cause->kind != CAUSE_CPU && cause->site == exits->site &&
		    cause->block == exits->block && cause_has_many_waits(cause))
			return cause;
	return NULL;
}

static void move_up(struct slow_frame *frame, struct cause *cause)
{
	struct cause moved = *cause;

	for (; cause > frame->causes.items && cause_excess(cause - 1) < cause_excess(&moved);
	     cause--)
		*cause = cause[-1];
	*cause = moved;
}

void frame_fold_idle_exits(struct slow_frame *frame)
{
	for (size_t i = frame->causes.count; i--;) {
		struct cause *exits = &frame->causes.items[i], *waits = waits_before(frame, exits);

		if (!waits)
			continue;
		waits->time_ns += exits->time_ns;
		waits->typical_ns += exits->typical_ns;
		waits->site_ns += exits->site_ns;
		waits->idle_exit_ns += exits->time_ns;
		cause_release(exits);
		memmove(exits, exits + 1, (--frame->causes.count - i) * sizeof(*exits));
		move_up(frame, waits - (waits > exits));
		i = frame->causes.count; /* the order has changed */
	}
}
