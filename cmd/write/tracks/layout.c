// SPDX-License-Identifier: MIT
/* The table of tracks, and the lanes that keep overlapping slices apart. */
#include "write/tracks/layout.h"

#include <stdarg.h>

#include "base/alloc.h"
#include "base/units.h"

/* Looking at every lane would make n slices that all overlap cost n squared. */
#define LANES_TRIED_IN_ORDER 128
#define LANES_TRIED_IN_TURN 8

struct track_lane {
	const struct track *track;
	s64 free_ns;
};

/* The tracks that share a parent and a name. */
struct track_row {
	const struct track *only; /* of a group or a counter */
	VEC(struct track_lane) lanes;
	size_t turn;
};

const char *category_name(enum category category)
{
	static const char *const names[CATEGORY_COUNT] = {
		[CATEGORY_BLOCK] = "block",
		[CATEGORY_GPU_ZONE] = "gpu_zone",
		[CATEGORY_MESSAGE] = "message",
		[CATEGORY_COUNTER] = "counter",
		[CATEGORY_FRAME_MARK] = "frame",
		[CATEGORY_FRAME] = "tracemark.frame",
		[CATEGORY_GPU_SUBMIT] = "tracemark.gpu_submit",
		[CATEGORY_GPU_QUEUE] = "tracemark.gpu_queue",
		[CATEGORY_GPU_JOB] = "tracemark.gpu_job",
		[CATEGORY_VBLANK] = "tracemark.vblank",
		[CATEGORY_LOSS] = "tracemark.loss",
		[CATEGORY_LOCK] = "tracemark.lock",
		[CATEGORY_MEMORY] = "tracemark.memory",
		[CATEGORY_WAIT] = "tracemark.wait",
		[CATEGORY_FIBER] = "tracemark.fiber",
	};

	return names[category];
}

static struct track *add_track(struct tracks *tracks, struct track model)
{
	struct track *track = xnew(struct track);

	*track = model;
	if (track->parent && track->kind != TRACK_THREAD) {
		track->process = track->parent->process;
		track->thread = track->parent->thread;
	}
	vec_push(&tracks->all, track);
	track->id = (u32)tracks->all.count;
	tracks->format->track(tracks->format, track);
	return track;
}

const struct track *tracks_process_of(struct tracks *tracks, const struct task *thread)
{
	const struct task *leader = trace_process(tracks->trace, thread);
	struct track *track = map_get(&tracks->processes, task_key(leader), 0);

	if (!track) {
		struct track process = { .kind = TRACK_PROCESS, .process = leader };

		process.name = trace_process_name(tracks->trace, thread);
		track = add_track(tracks, process);
		map_put(&tracks->processes, task_key(leader), 0, track);
	}
	return track;
}

const struct track *tracks_thread(struct tracks *tracks, const struct task *thread)
{
	struct track *track = map_get(&tracks->threads, task_key(thread), 0);

	if (!track) {
		struct track like = { .kind = TRACK_THREAD,
				      .name = thread->name,
				      .thread = thread };

		like.parent = tracks_process_of(tracks, thread);
		like.process = like.parent->process;
		track = add_track(tracks, like);
		map_put(&tracks->threads, task_key(thread), 0, track);
	}
	return track;
}

static struct track_row *find_row(struct tracks *tracks, const struct track *like)
{
	u64 parent = like->parent ? like->parent->id : 0;

	return map_get_or_new(&tracks->rows, parent << 32 | like->name,
			      (u64)like->kind * CATEGORY_COUNT + like->category,
			      sizeof(struct track_row));
}

static const struct track *only_track(struct tracks *tracks, struct track like)
{
	struct track_row *row = find_row(tracks, &like);

	if (!row->only)
		row->only = add_track(tracks, like);
	return row->only;
}

const struct track *tracks_group(struct tracks *tracks, enum category category, str_id name)
{
	struct track group = { .kind = TRACK_GROUP, .category = category, .name = name };

	return only_track(tracks, group);
}

void tracks_sample(struct tracks *tracks, enum category category, const struct event *counter)
{
	struct track like = { .kind = TRACK_COUNTER,
			      .category = category,
			      .parent = tracks_process_of(
				      tracks, trace_task(tracks->trace, counter->tid, counter->ts)),
			      .name = counter->name };
	struct counter_sample sample = { .track = only_track(tracks, like),
					 .ts = counter->ts,
					 .is_real = counter->counter.is_real,
					 .value = counter->counter.value,
					 .real = counter->counter.real };

	tracks->format->sample(tracks->format, &sample);
}

static struct track_lane *find_free_lane(struct track_row *row, s64 start_ns)
{
	size_t count = row->lanes.count;

	for (size_t i = 0; i < min(count, LANES_TRIED_IN_ORDER); i++)
		if (row->lanes.items[i].free_ns <= start_ns)
			return &row->lanes.items[i];
	for (size_t i = 0; count > LANES_TRIED_IN_ORDER && i < LANES_TRIED_IN_TURN; i++) {
		struct track_lane *lane = &row->lanes.items[row->turn++ % count];

		if (lane->free_ns <= start_ns)
			return lane;
	}
	return NULL;
}

void tracks_place(struct tracks *tracks, const struct track *parent, str_id row_name,
		  struct slice *slice)
{
	struct track like = {
		.kind = TRACK_LANE, .category = slice->category, .parent = parent, .name = row_name
	};
	struct track_row *row = find_row(tracks, &like);
	struct track_lane *lane = find_free_lane(row, slice->start_ns);

	if (!lane) {
		vec_push(&row->lanes, (struct track_lane){ .track = add_track(tracks, like) });
		lane = &vec_last(&row->lanes);
	}
	lane->free_ns = slice->end_ns;
	slice->track = lane->track;
}

void tracks_add_flag(struct tracks *tracks, str_id key, bool value)
{
	if (value)
		vec_push(&tracks->args, (struct arg){ .key = key, .type = ARG_FLAG });
}

void tracks_add_integer(struct tracks *tracks, str_id key, s64 value)
{
	if (value != TIME_UNKNOWN)
		vec_push(&tracks->args, (struct arg){ key, ARG_INTEGER, .integer = value });
}

void tracks_add_thread(struct tracks *tracks, str_id key, const struct task *thread)
{
	if (thread)
		vec_push(&tracks->args, (struct arg){ key, ARG_INTEGER, .integer = thread->tid,
						      .thread = thread });
}

void tracks_add_name(struct tracks *tracks, str_id key, str_id name)
{
	if (name)
		vec_push(&tracks->args, (struct arg){ key, ARG_NAME, .name = name });
}

void tracks_add_text(struct tracks *tracks, str_id key, struct text text)
{
	if (text.len)
		vec_push(&tracks->args, (struct arg){ key, ARG_TEXT, .text = text });
}

static void hand_over(struct tracks *tracks, struct slice *slice,
		      void (*take)(struct track_format *, const struct slice *))
{
	slice->args = tracks->args.items;
	slice->arg_count = tracks->args.count;
	take(tracks->format, slice);
	tracks->args.count = 0;
}

void tracks_begin(struct tracks *tracks, struct slice *slice)
{
	if (tracks->format->begin)
		hand_over(tracks, slice, tracks->format->begin);
}

void tracks_end(struct tracks *tracks, struct slice *slice)
{
	hand_over(tracks, slice, tracks->format->end);
}

void tracks_instant(struct tracks *tracks, struct slice *slice)
{
	hand_over(tracks, slice, tracks->format->instant);
}

void tracks_whole(struct tracks *tracks, struct slice *slice)
{
	tracks_begin(tracks, slice);
	tracks_end(tracks, slice);
}

static printf_like(2, 0) struct text
	format_label(struct buf *label, const char *format, va_list args)
{
	label->len = 0;
	buf_vprintf(label, format, args);
	return buf_text(label);
}

struct text tracks_label(struct tracks *tracks, const char *format, ...)
{
	struct text label;
	va_list args;

	va_start(args, format);
	label = format_label(&tracks->label, format, args);
	va_end(args);
	return label;
}

str_id tracks_name(struct tracks *tracks, const char *format, ...)
{
	struct text name;
	va_list args;

	va_start(args, format);
	name = format_label(&tracks->label, format, args);
	va_end(args);
	return trace_intern(tracks->trace, name);
}

s64 tracks_shift_ns(struct trace *trace)
{
	s64 start_ns = trace->summary.start_ns;

	if (start_ns == TIME_UNKNOWN || start_ns >= 0)
		return 0;
	trace_warn(trace, "viewers drop what lies before time 0, so every time is %s later",
		   format_duration(-start_ns).text);
	return -start_ns;
}

#define INTERN_KEY(key) tracks->keys.key = trace_intern(tracks->trace, text_of(#key));

struct tracks *tracks_new(struct model *model, struct track_format *format)
{
	struct tracks *tracks = xnew(struct tracks);

	tracks->model = model;
	tracks->trace = model_trace(model);
	tracks->format = format;
	ARG_KEYS(INTERN_KEY)
	tracks->blocks = block_tracks_new(tracks);
	tracks->gpu = gpu_tracks_new(tracks);
	tracks->events = event_tracks_new(tracks);
	tracks->memory_locks = memory_lock_tracks_new(tracks);
	tracks->waits = wait_tracks_new(tracks);
	return tracks;
}

static void row_free(void *value)
{
	struct track_row *row = value;

	vec_release(&row->lanes);
	free(row);
}

void tracks_free(struct tracks *tracks)
{
	if (!tracks)
		return;
	block_tracks_free(tracks->blocks);
	free(tracks->gpu);
	free(tracks->events);
	memory_lock_tracks_free(tracks->memory_locks);
	wait_tracks_free(tracks->waits);
	vec_for_each(track, &tracks->all)
		free(*track);
	vec_release(&tracks->all);
	map_release(&tracks->processes, NULL);
	map_release(&tracks->threads, NULL);
	map_release(&tracks->rows, row_free);
	vec_release(&tracks->args);
	buf_release(&tracks->label);
	free(tracks);
}
