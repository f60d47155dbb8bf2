// SPDX-License-Identifier: MIT
/* Waits that have a stack, beside their thread. */
#include "analyze/stack_functions.h"
#include "base/alloc.h"
#include "write/tracks/layout.h"

struct wait_tracks {
	struct observer observer;
	struct tracks *tracks;
	VEC(str_id) names; /* by stack */
};

static str_id name_of(struct wait_tracks *waits, u32 stack)
{
	struct trace *trace = waits->tracks->trace;
	str_id *name = vec_at(&waits->names, stack);

	if (!*name) {
		struct site own = trace_site(trace, stack_own_function(trace, stack, true));

		*name = tracks_name(waits->tracks, "wait in %s", trace_string(trace, own.function));
	}
	return *name;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct wait_tracks *waits = container_of(self, struct wait_tracks, observer);
	struct tracks *tracks = waits->tracks;
	struct slice slice = { .category = CATEGORY_WAIT,
			       .start_ns = interval->start_ns,
			       .end_ns = interval->end_ns,
			       .wait = interval };

	if (!interval->stack || interval->state == STATE_RUNNABLE)
		return;
	tracks_place(tracks, tracks_thread(tracks, interval->thread->task),
		     tracks_name(tracks, "waits"), &slice);
	slice.name = name_of(waits, interval->stack);
	tracks_whole(tracks, &slice);
}

struct wait_tracks *wait_tracks_new(struct tracks *tracks)
{
	struct wait_tracks *waits = xnew(struct wait_tracks);

	waits->tracks = tracks;
	waits->observer.interval = on_interval;
	waits->observer.wants_reasons = true;
	if (tracks->format->takes_waits && tracks->trace->summary.wait_stacks)
		model_observe(tracks->model, &waits->observer);
	return waits;
}

void wait_tracks_free(struct wait_tracks *waits)
{
	vec_release(&waits->names);
	free(waits);
}
