/* SPDX-License-Identifier: MIT */
/*
 * Lays the model out as timeline viewers draw it: a tree of tracks that hold
 * slices, instants and counters. Perfetto, Chrome JSON and the HTML page are
 * formats of this one layout, so they all show the same things.
 */
#ifndef WRITE_TRACKS_TRACKS_H
#define WRITE_TRACKS_TRACKS_H

#include "model/model.h"

enum track_kind {
	TRACK_PROCESS,
	TRACK_THREAD, /* slices that nest, and instants */
	TRACK_GROUP, /* a heading over other tracks */
	TRACK_LANE, /* slices that never overlap; siblings of one name make one row */
	TRACK_COUNTER,
};

enum category {
	CATEGORY_BLOCK,
	CATEGORY_GPU_ZONE,
	CATEGORY_MESSAGE,
	CATEGORY_COUNTER,
	CATEGORY_FRAME_MARK,

	/* The rest were concluded by tracemark, not written by the program. */
	CATEGORY_FRAME,
	CATEGORY_GPU_SUBMIT,
	CATEGORY_GPU_QUEUE,
	CATEGORY_GPU_JOB,
	CATEGORY_VBLANK,
	CATEGORY_LOSS,
	CATEGORY_LOCK,
	CATEGORY_MEMORY,
	CATEGORY_WAIT,
	CATEGORY_FIBER,
	CATEGORY_COUNT
};

struct track {
	u32 id; /* dense from 1 */
	enum track_kind kind;
	enum category category; /* of what a lane or a counter holds */
	const struct track *parent; /* or NULL */
	str_id name; /* 0 for a thread or process whose name is unknown */
	const struct task *process, *thread; /* that it is or lies under; else NULL */
};

enum arg_type { ARG_FLAG, ARG_INTEGER, ARG_NAME, ARG_TEXT };

/* A detail of a slice. A key that ends in _ns is a duration, and in _ts a time. */
struct arg {
	str_id key;
	enum arg_type type;
	union {
		s64 integer;
		str_id name; /* for strings that repeat */
		struct text text;
	};
	const struct task *thread; /* if the integer is its id */
};

/* Like an event, a slice is valid only during the call. */
struct slice {
	const struct track *track;
	enum category category;
	s64 start_ns, end_ns; /* end_ns is not for begin() */
	str_id name; /* if 0, label is the name */
	struct text label;
	const struct span *span; /* for a block or a GPU zone; else NULL */
	const struct state_interval *wait; /* for a wait with a stack; else NULL */
	u32 depth; /* on a thread's track; else 0 */
	u64 flow; /* that ends here, or 0 */
	const struct arg *args;
	size_t arg_count;
};

struct counter_sample {
	const struct track *track;
	s64 ts;
	bool is_real;
	s64 value;
	double real;
};

/* Embed one and use container_of(). What one track holds comes in time order. */
struct track_format {
	void (*track)(struct track_format *self, const struct track *track); /* parents first */

	/* Optional. Without it, end() also gets the details that are known from the start. */
	void (*begin)(struct track_format *self, const struct slice *slice);
	void (*end)(struct track_format *self, const struct slice *slice);
	void (*instant)(struct track_format *self, const struct slice *slice);
	void (*sample)(struct track_format *self, const struct counter_sample *sample);

	/*
	 * Optional: an arrow leaves the innermost open block of submit's thread. Where
	 * there is none, as when submit's depth is 0, the format draws submit for it.
	 */
	void (*flow)(struct track_format *self, const struct slice *submit, u64 flow);

	u32 max_depth; /* blocks nested deeper are left out, with a warning */
	bool takes_waits; /* it can show the stack of each */
};

struct tracks;

/* Observes model, whose trace must have been scanned. */
struct tracks *tracks_new(struct model *model, struct track_format *format);
void tracks_finish(struct tracks *tracks); /* after the model's run */
void tracks_free(struct tracks *tracks);

/* What to add to every time so that none is negative; warns unless that is 0. */
s64 tracks_shift_ns(struct trace *trace);

/* What other tools see. Those that tracemark concluded start with "tracemark.". */
const char *category_name(enum category category);

static inline struct text slice_name(const struct trace *trace, const struct slice *slice)
{
	return slice->name ? trace_text(trace, slice->name) : slice->label;
}

#endif
