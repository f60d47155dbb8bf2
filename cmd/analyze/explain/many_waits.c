// SPDX-License-Identifier: MIT
/*
 * A quick disk answers sooner than a CPU wakes. The largest part of a thousand cold reads is
 * then the waking, but the reads are what to fix. And so many waits do not all get a stack.
 */
#include "analyze/explain/many_waits.h"

static bool belongs_with(const struct cause *part, const struct cause *waits)
{
	if (part->reason == REASON_IDLE_EXIT)
		return waits->kind != CAUSE_CPU && waits->waits >= part->waits / 2 &&
		       (!part->stack || !waits->site || part->site == waits->site);
	/* The disk's interrupt ends a page fault's wait too. */
	return !part->stack && part->kind == CAUSE_IO && waits->kind == CAUSE_IO &&
	       (!part->reason || part->reason == REASON_DISK) &&
	       (!part->syscall || part->syscall == waits->syscall);
}

/* NULL if there is none, or if the part could be that of several. */
static struct cause *whole_of(struct slow_frame *frame, const struct cause *part)
{
	struct cause *whole = NULL;

	if (!cause_has_many_waits(part))
		return NULL;
	vec_for_each(cause, &frame->causes) {
		if (cause->block != part->block || !cause_has_many_waits(cause) ||
		    !belongs_with(part, cause))
			continue;
		/* Waits without a line wake a CPU too, but are no rival to others of their kind. */
		if (!cause->site && part->reason != REASON_IDLE_EXIT)
			continue;
		if (whole)
			return NULL;
		whole = cause;
	}
	return whole && whole->site ? whole : NULL;
}

static void add_part(struct cause *waits, const struct cause *part)
{
	waits->time_ns += part->time_ns;
	waits->typical_ns += part->typical_ns;
	if (part->site)
		waits->site_ns += part->site_ns;
	if (part->reason == REASON_IDLE_EXIT) {
		waits->idle_exit_ns += part->time_ns;
	} else {
		waits->waits += part->waits;
		waits->typical_waits += part->typical_waits;
	}
}

static void move_up(struct slow_frame *frame, struct cause *cause)
{
	struct cause moved = *cause;

	for (; cause > frame->causes.items && cause_excess(cause - 1) < cause_excess(&moved);
	     cause--)
		*cause = cause[-1];
	*cause = moved;
}

void frame_fold_many_waits(struct slow_frame *frame)
{
	for (size_t i = frame->causes.count; i--;) {
		struct cause *part = &frame->causes.items[i], *waits = whole_of(frame, part);

		if (!waits)
			continue;
		add_part(waits, part);
		cause_release(part);
		memmove(part, part + 1, (--frame->causes.count - i) * sizeof(*part));
		move_up(frame, waits - (waits > part));
		i = frame->causes.count; /* the order has changed */
	}
}
