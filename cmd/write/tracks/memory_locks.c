// SPDX-License-Identifier: MIT
/* Memory in use as a counter, and waits for locks beside their thread. */
#include "base/alloc.h"
#include "model/locks.h"
#include "model/memory.h"
#include "write/tracks/layout.h"

struct probe_tracks {
	struct tracks *tracks;
	struct memory_tracker memory;
	struct lock_tracker locks;
};

static void on_memory_counter(struct memory_tracker *self, const struct event *counter)
{
	tracks_sample(container_of(self, struct probe_tracks, memory)->tracks, CATEGORY_MEMORY,
		      counter);
}

static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	struct tracks *tracks = container_of(self, struct probe_tracks, locks)->tracks;
	struct slice slice = { .category = CATEGORY_LOCK,
			       .start_ns = wait->start_ns,
			       .end_ns = wait->end_ns };
	str_id lock;

	if (!wait->holder)
		return;
	lock = lock_title(tracks->trace, &wait->lock);
	tracks_place(tracks, tracks_thread(tracks, wait->waiter->tid),
		     tracks_name(tracks, "lock waits"), &slice);
	slice.name = tracks_name(tracks, "wait for %s", trace_string(tracks->trace, lock));
	tracks_add_name(tracks, tracks->keys.block, wait->block);
	tracks_add_integer(tracks, tracks->keys.holder_tid, wait->holder->thread->tid);
	tracks_add_name(tracks, tracks->keys.holder_block, wait->holder->block);
	tracks_add_flag(tracks, tracks->keys.gave_up, wait->result == WAIT_GAVE_UP);
	tracks_add_flag(tracks, tracks->keys.unfinished, wait->result == WAIT_UNFINISHED);
	tracks_whole(tracks, &slice);
}

struct probe_tracks *probe_tracks_new(struct tracks *tracks)
{
	struct probe_tracks *probes = xnew(struct probe_tracks);

	probes->tracks = tracks;
	probes->memory.counter = on_memory_counter;
	probes->locks.waited = on_lock_wait;
	if (trace_has(tracks->trace, EVENT_ALLOC))
		memory_tracker_observe(&probes->memory, tracks->model);
	if (trace_has(tracks->trace, EVENT_LOCK))
		lock_tracker_observe(&probes->locks, tracks->model);
	return probes;
}

void tracks_finish(struct tracks *tracks)
{
	if (trace_has(tracks->trace, EVENT_LOCK))
		lock_tracker_finish(&tracks->probes->locks);
}

void probe_tracks_free(struct probe_tracks *probes)
{
	memory_tracker_release(&probes->memory);
	lock_tracker_release(&probes->locks);
	free(probes);
}
