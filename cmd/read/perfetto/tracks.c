// SPDX-License-Identifier: MIT
#include "read/perfetto/tracks.h"

#include "base/alloc.h"

/* Parents may form a circle. */
#define ANCESTORS_MAX 64

/*
 * A program may give each request a track, and nothing says when one is done with. So the survey
 * keeps only so many plain ones. A pass keeps the others while they are in use.
 */
#define SURVEYED_TRACKS_MAX (1 << 17)
#define TRACKS_BETWEEN_SWEEPS (1 << 15)

static struct text name_of(const Pb__TrackDescriptor *descriptor)
{
	if (descriptor->name.len)
		return wire_text(descriptor->name);
	return wire_text(descriptor->static_name.len ? descriptor->static_name :
						       descriptor->atrace_name);
}

static void describe(struct trace *trace, struct pftrace_track *track,
		     const Pb__TrackDescriptor *descriptor)
{
	struct pftrace_track new = { .parent_uuid = descriptor->parent_uuid };

	new.name = pftrace_name(trace, name_of(descriptor)) ?: track->name;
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

void pftrace_survey_track(struct pftrace *file, const Pb__TrackDescriptor *descriptor)
{
	struct pftrace_track *track = map_get(&file->tracks, descriptor->uuid, 0);
	bool is_plain = !descriptor->thread && !descriptor->process && !descriptor->counter;

	if (!track && is_plain && file->tracks.count >= SURVEYED_TRACKS_MAX)
		return;
	if (!track) {
		track = arena_new(&file->arena, struct pftrace_track);
		map_put(&file->tracks, descriptor->uuid, 0, track);
	}
	describe(file->trace, track, descriptor);
}

static void sweep(struct pftrace_pass *pass)
{
	struct map kept = { 0 };
	size_t open = 0;

	if (pass->tracks.count < max(pass->sweep_at, TRACKS_BETWEEN_SWEEPS))
		return;
	map_for_each(slot, &pass->tracks) {
		struct pftrace_track *track = slot->value;

		if (track->unpaired || track->is_recent) {
			open += track->unpaired != 0;
			track->is_recent = false;
			map_put(&kept, slot->a, 0, track);
		} else {
			pass->problems[PROBLEM_TRACK_FORGOTTEN] += !track->has_events;
			free(track);
		}
	}
	map_release(&pass->tracks, NULL);
	pass->tracks = kept;
	pass->sweep_at = kept.count + max(open, TRACKS_BETWEEN_SWEEPS);
}

struct pftrace_track *pftrace_track(struct pftrace_pass *pass, u64 uuid)
{
	struct pftrace_track *track = map_get(&pass->file->tracks, uuid, 0);

	if (track)
		return track;
	sweep(pass);
	track = map_get_or_new(&pass->tracks, uuid, 0, sizeof(*track));
	track->is_recent = true;
	return track;
}

void pftrace_describe_track(struct pftrace_pass *pass, const Pb__TrackDescriptor *descriptor)
{
	struct pftrace_track *track = pftrace_track(pass, descriptor->uuid);
	const struct pftrace_track *parent = map_get(&pass->tracks, descriptor->parent_uuid, 0);

	/* An end finds its begin by the track's name and owner, so those must not change. */
	if (!map_get(&pass->tracks, descriptor->uuid, 0) || track->has_events)
		return;
	describe(pass->trace, track, descriptor);
	track->is_recent = true;
	if (parent) /* it may be swept first */
		track->parent_uuid = parent->parent_uuid;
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

static void qualify_name(struct pftrace *file, struct pftrace_track *counter, u64 uuid,
			 bool by_parent)
{
	const struct pftrace_track *parent = by_parent ? parent_of(file, counter) : NULL;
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

static void qualify_namesakes(struct pftrace *file, bool by_parent)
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
			qualify_name(file, track, slot->a, by_parent);
	}
	map_release(&counts, free);
}

/* Parents may share a name too, or two counters a parent. */
void pftrace_name_counters(struct pftrace *file)
{
	qualify_namesakes(file, true);
	qualify_namesakes(file, false);
}
