/* SPDX-License-Identifier: MIT */
/* Tracks, and what the readers of their events share. */
#ifndef READ_PERFETTO_TRACKS_H
#define READ_PERFETTO_TRACKS_H

#include "read/perfetto/perfetto.h"

enum track_owner { OWNED_BY_PARENT, OWNED_BY_PROCESS, OWNED_BY_THREAD };

/* Small, since a program may give each request a track. */
struct pftrace_track {
	u64 parent_uuid;
	union {
		s64 tid; /* as the file has it, like pid */
		s64 multiplier; /* of a counter */
	};
	s32 pid;
	str_id name;
	u32 unpaired; /* begins less ends, which may come first */
	u8 owner;
	u8 own_category; /* see own_export.c */
	bool is_sandboxed : 1;
	bool is_named_by_slice : 1; /* in some pass, so perhaps only after the current event */
	bool is_counter : 1, is_incremental : 1;
	bool is_builtin : 1; /* a counter of its thread's time or instructions */
	bool has_events : 1, is_recent : 1; /* these and unpaired are for a pass's own tracks */
};

void pftrace_survey_track(struct pftrace *file, const Pb__TrackDescriptor *descriptor);

/* After the survey. A counter is known by its process and name, so those that share both need more. */
void pftrace_name_counters(struct pftrace *file);

/* For a track that the survey had no room for. */
void pftrace_describe_track(struct pftrace_pass *pass, const Pb__TrackDescriptor *descriptor);

/* It lasts until the next call. One that is not described is made, without a name or an owner. */
struct pftrace_track *pftrace_track(struct pftrace_pass *pass, u64 uuid);

/* The thread that a track is or lies under, or else the process's leader, or else NO_TID. */
struct task_ids pftrace_track_ids(struct pftrace *file, const struct pftrace_track *track,
				  enum track_owner *owner);

/* A TrackEvent, with what it refers to looked up. */
struct track_event {
	const Pb__TrackEvent *fields;
	char phase; /* as in Chrome's JSON, with V for a counter's value */
	struct text name;
	u64 uuid;
	struct pftrace_track *track; /* NULL on the thread of a sequence */
	struct task_ids ids;
	s32 scope; /* the process of its track, or 0 */
	bool is_on_thread; /* so its slices nest with the thread's blocks */
};

/* annotations.c */
struct text annotation_name(const struct pftrace_pass *pass, const Pb__Annotation *annotation);
struct text annotation_text(const struct pftrace_pass *pass, const Pb__Annotation *annotation);

/* Adds the event's details to pass->text, as " key=value". */
void annotations_print(struct pftrace_pass *pass, const Pb__TrackEvent *fields);

/* track_event.c */
struct text track_event_category(const struct pftrace_pass *pass, const Pb__TrackEvent *fields);

/* Without its text, site and stack. */
struct event track_event_edge(struct pftrace_pass *pass, const struct track_event *event);
struct event track_event_message(struct pftrace_pass *pass, const struct track_event *event);

/* own_export.c: a begin, an end or an instant of a trace that tracemark wrote. */
int own_export_put(struct pftrace_pass *pass, const struct track_event *event);

#endif
