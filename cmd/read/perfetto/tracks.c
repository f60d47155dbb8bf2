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

struct task_ids pftrace_track_ids(struct pftrace *file, const struct pftrace_track *track,
				  enum track_owner *owner)
{
	for (int i = 0; track && i < ANCESTORS_MAX; i++) {
		*owner = track->owner;
		if (track->owner != OWNED_BY_PARENT)
			return pftrace_task_ids(file, track->pid, track->tid, track->is_sandboxed);
		track = track->parent_uuid ? map_get(&file->tracks, track->parent_uuid, 0) : NULL;
	}
	*owner = OWNED_BY_PARENT;
	return (struct task_ids){ NO_TID, 0 };
}
