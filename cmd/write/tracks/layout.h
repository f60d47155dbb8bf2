/* SPDX-License-Identifier: MIT */
/* What the files of this folder share: finding a track, and putting slices on it. */
#ifndef WRITE_TRACKS_LAYOUT_H
#define WRITE_TRACKS_LAYOUT_H

#include "write/tracks/tracks.h"

/* The details that slices can have, beside one per cost column. */
/* clang-format off */
#define ARG_KEYS(KEY) \
	KEY(text) KEY(source) KEY(stack) KEY(track) KEY(notes) KEY(begin_unseen) \
	KEY(unfinished) KEY(running_ns) KEY(runnable_ns) KEY(blocked_ns) KEY(gpu_wait_ns) \
	KEY(unknown_ns) KEY(allocations) KEY(allocated_bytes) KEY(index) KEY(label) KEY(tid) \
	KEY(block) KEY(context) KEY(seqno) KEY(submit_ts) KEY(run_ts) KEY(start_inferred) \
	KEY(sequence) KEY(events) KEY(buffer) KEY(holder_tid) KEY(holder_block) KEY(gave_up) \
	KEY(frame_set) KEY(is_wait) KEY(fiber)
/* clang-format on */

#define DECLARE_KEY(key) str_id key;

struct tracks {
	struct trace *trace;
	struct track_format *format;
	struct model *model;
	struct {
		ARG_KEYS(DECLARE_KEY)
	} keys;

	VEC(struct track *) all;
	struct map processes, threads; /* struct track by id */
	struct map rows; /* struct row by parent, category and name */

	VEC(struct arg) args; /* of the next slice */
	struct buf label;

	struct block_tracks *blocks;
	struct gpu_tracks *gpu;
	struct event_tracks *events;
	struct memory_lock_tracks *memory_locks;
	struct wait_tracks *waits;
};

const struct track *tracks_thread(struct tracks *tracks, const struct task *thread);
const struct track *tracks_process_of(struct tracks *tracks, const struct task *thread);
const struct track *tracks_group(struct tracks *tracks, enum category category, str_id name);

/* Sets the slice's track to a lane of the named row that is free for all of its time. */
void tracks_place(struct tracks *tracks, const struct track *parent, str_id row_name,
		  struct slice *slice);

/* These add a detail to the next slice, unless the value is unknown, empty or false. */
void tracks_add_flag(struct tracks *tracks, str_id key, bool value);
void tracks_add_integer(struct tracks *tracks, str_id key, s64 value);
void tracks_add_thread(struct tracks *tracks, str_id key, const struct task *thread); /* or NULL */
void tracks_add_name(struct tracks *tracks, str_id key, str_id name);
void tracks_add_text(struct tracks *tracks, str_id key, struct text text);

/* These hand a slice to the format, with the details added since the last one. */
void tracks_begin(struct tracks *tracks, struct slice *slice);
void tracks_end(struct tracks *tracks, struct slice *slice);
void tracks_instant(struct tracks *tracks, struct slice *slice);
void tracks_whole(struct tracks *tracks, struct slice *slice);

/* Puts an EVENT_COUNTER on a track of its process. */
void tracks_sample(struct tracks *tracks, enum category category, const struct event *counter);

/* A label is valid until the next call of either; a name is interned. */
struct text tracks_label(struct tracks *tracks, const char *format, ...) printf_like(2, 3);
str_id tracks_name(struct tracks *tracks, const char *format, ...) printf_like(2, 3);

/* Each part observes the model for one subject. */
struct block_tracks *block_tracks_new(struct tracks *tracks);
void block_tracks_free(struct block_tracks *blocks);
struct gpu_tracks *gpu_tracks_new(struct tracks *tracks);
struct event_tracks *event_tracks_new(struct tracks *tracks);
struct memory_lock_tracks *memory_lock_tracks_new(struct tracks *tracks);
void memory_lock_tracks_free(struct memory_lock_tracks *memory_locks);
struct wait_tracks *wait_tracks_new(struct tracks *tracks);
void wait_tracks_free(struct wait_tracks *waits);

#endif
