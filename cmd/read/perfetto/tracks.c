// SPDX-License-Identifier: MIT
#include "read/perfetto/tracks.h"

/* Parents may form a circle. */
#define ANCESTORS_MAX 64

struct pftrace_track *pftrace_track(struct pftrace *file, u64 uuid)
{
	struct pftrace_track *track = map_get(&file->tracks, uuid, 0);

	if (!track) {
		track = arena_new(&file->arena, struct pftrace_track);
		map_put(&file->tracks, uuid, 0, track);
	}
	return track;
}

static struct text name_of(const Pb__TrackDescriptor *descriptor)
{
	if (descriptor->name.len)
		return wire_text(descriptor->name);
	return wire_text(descriptor->static_name.len ? descriptor->static_name :
						       descriptor->atrace_name);
}

void pftrace_survey_track(struct pftrace *file, const Pb__TrackDescriptor *descriptor)
{
	struct pftrace_track *track = pftrace_track(file, descriptor->uuid);
	struct pftrace_track new = { .parent_uuid = descriptor->parent_uuid };

	new.name = pftrace_name(file->trace, name_of(descriptor)) ?: track->name;
	if (descriptor->thread) {
		new.owner = OWNED_BY_THREAD;
		new.pid = descriptor->thread->pid;
		new.tid = descriptor->thread->tid;
		new.is_sandboxed =
			descriptor->chrome_thread && descriptor->chrome_thread->is_sandboxed_tid;
	} else if (descriptor->process) {
		new.owner = OWNED_BY_PROCESS;
		new.tid = new.pid = descriptor->process->pid;
	} else if (descriptor->counter) {
		new.is_counter = true;
		new.multiplier = descriptor->counter->multiplier ?: 1;
		new.is_incremental = descriptor->counter->is_incremental;
		new.is_builtin = descriptor->counter->builtin_type;
	}
	*track = new;
}

static struct pftrace_track *parent_of(const struct pftrace *file,
				       const struct pftrace_track *track)
{
	return track->parent_uuid ? map_get(&file->tracks, track->parent_uuid, 0) : NULL;
}

/* The thread's or process's track that it is or lies under, or NULL. */
static const struct pftrace_track *owner_of(const struct pftrace *file,
					    const struct pftrace_track *track)
{
	for (int i = 0; track && i < ANCESTORS_MAX; i++, track = parent_of(file, track)) {
		if (track->owner != OWNED_BY_PARENT)
			return track;
	}
	return NULL;
}

struct task_ids pftrace_track_ids(struct pftrace *file, const struct pftrace_track *track,
				  enum track_owner *owner)
{
	track = owner_of(file, track);
	*owner = track ? track->owner : OWNED_BY_PARENT;
	return track ? pftrace_task_ids(file, track->pid, track->tid, track->is_sandboxed) :
		       (struct task_ids){ NO_TID, 0 };
}

/* How many counters of its process have its name. */
static u32 *namesakes_of(const struct pftrace *file, struct map *counts,
			 const struct pftrace_track *counter)
{
	const struct pftrace_track *owner = owner_of(file, counter);

	return map_get_or_new(counts, owner ? (u32)owner->pid : 0, counter->name, sizeof(u32));
}

static void qualify_name(struct pftrace *file, struct pftrace_track *counter, u64 uuid)
{
	const struct pftrace_track *parent = parent_of(file, counter);
	struct buf name = { 0 };

	buf_put_text(&name, trace_text(file->trace, counter->name));
	if (parent && parent->owner == OWNED_BY_THREAD)
		buf_printf(&name, " (thread %lld)", parent->tid);
	else if (parent && parent->owner == OWNED_BY_PARENT && parent->name)
		buf_printf(&name, " (%.200s)", trace_string(file->trace, parent->name));
	else
		buf_printf(&name, " (track %llu)", uuid);
	counter->name = trace_intern(file->trace, text_trim(buf_text(&name)));
	buf_release(&name);
}

void pftrace_name_counters(struct pftrace *file)
{
	struct map counts = { 0 };

	map_for_each(slot, &file->tracks) {
		const struct pftrace_track *track = slot->value;

		if (track->is_counter && !track->is_builtin)
			++*namesakes_of(file, &counts, track);
	}
	map_for_each(slot, &file->tracks) {
		struct pftrace_track *track = slot->value;

		if (track->is_counter && *namesakes_of(file, &counts, track) > 1)
			qualify_name(file, track, slot->a);
	}
	map_release(&counts, free);
}
