// SPDX-License-Identifier: MIT
/* Memory in use as a counter, and waits for locks beside their thread. */
#include "base/alloc.h"
#include "model/locks.h"
#include "model/memory.h"
#include "write/tracks/layout.h"

struct memory_lock_tracks {
	struct tracks *tracks;
	struct memory_tracker memory;
	struct lock_tracker locks;
};

static void on_memory_counter(struct memory_tracker *self, const struct event *counter)
{
	tracks_sample(container_of(self, struct memory_lock_tracks, memory)->tracks,
		      CATEGORY_MEMORY, counter);
}

static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	struct tracks *tracks = container_of(self, struct memory_lock_tracks, locks)->tracks;
	struct slice slice = { .category = CATEGORY_LOCK,
			       .start_ns = wait->start_ns,
			       .end_ns = wait->end_ns };
	str_id lock;

	if (!wait->holder)
		return;
	lock = lock_title(tracks->trace, &wait->lock);
	tracks_place(tracks, tracks_thread(tracks, wait->waiter->task),
		     tracks_name(tracks, "lock waits"), &slice);
	slice.name = tracks_name(tracks, "wait for %s", trace_string(tracks->trace, lock));
	tracks_add_name(tracks, tracks->keys.block, wait->block);
	tracks_add_thread(tracks, tracks->keys.holder_tid, wait->holder->thread->task);
	tracks_add_name(tracks, tracks->keys.holder_block, wait->holder->block);
	tracks_add_flag(tracks, tracks->keys.gave_up, wait->result == WAIT_GAVE_UP);
	tracks_add_flag(tracks, tracks->keys.unfinished, wait->result == WAIT_UNFINISHED);
	tracks_whole(tracks, &slice);
}

struct memory_lock_tracks *memory_lock_tracks_new(struct tracks *tracks)
{
	struct memory_lock_tracks *memory_locks = xnew(struct memory_lock_tracks);

	memory_locks->tracks = tracks;
	memory_locks->memory.counter = on_memory_counter;
	memory_locks->locks.waited = on_lock_wait;
	if (trace_has(tracks->trace, EVENT_ALLOC))
		memory_tracker_observe(&memory_locks->memory, tracks->model);
	if (trace_has(tracks->trace, EVENT_LOCK))
		lock_tracker_observe(&memory_locks->locks, tracks->model);
	return memory_locks;
}

void tracks_finish(struct tracks *tracks)
{
	if (trace_has(tracks->trace, EVENT_LOCK))
		lock_tracker_finish(&tracks->memory_locks->locks);
}

void memory_lock_tracks_free(struct memory_lock_tracks *memory_locks)
{
	memory_tracker_release(&memory_locks->memory);
	lock_tracker_release(&memory_locks->locks);
	free(memory_locks);
}
