/* SPDX-License-Identifier: MIT */
/* What is slow and what is typical among frames that can be compared with each other. */
#ifndef ANALYZE_EXPLAIN_LOOPS_H
#define ANALYZE_EXPLAIN_LOOPS_H

#include "analyze/explain/queues.h"
#include "analyze/stats/distribution.h"

/* With fewer frames, the quartiles say nothing of the noise. */
#define ENOUGH_FRAMES 5

struct frame_extent {
	struct frame_name name;
	const struct task *thread; /* whose time to account for: the thread that ended it */
	s64 start_ns, end_ns; /* with its lateness */
	s64 late_ns; /* or TIME_UNKNOWN */
	u64 serial; /* in order of ending */
	u64 ordinal; /* likewise, within its loop */
	struct loop *loop;
	bool is_sample; /* it stands for the typical frame */
	bool is_shown; /* see struct explain_options */
	struct frame_route route;
};

static inline s64 extent_duration(const struct frame_extent *frame)
{
	return frame->end_ns - frame->start_ns;
}

/* A zeroed one is empty. */
struct loop {
	u32 index;
	struct distribution durations;
	VEC(struct frame_extent) sample;
	struct loop *pool; /* whose figures stand in if its own frames are too few; or NULL */

	/* Of the frames so far; see loop_update(). */
	s64 median_ns;
	s64 outlier_ns; /* frames over this stand out */
	s64 slow_ns; /* frames over this are slow: the same, unless the user gave a limit */
	u64 slow_count; /* exact, where the median may be rounded; known once the search is over */

	/* For the search: frames up to floor_ns are not kept, of which the longest took dropped_ns. */
	s64 floor_ns, dropped_ns;
	u64 seen_count;
	s64 unsure_ns; /* a percentile may lie up to this far above slow_ns */
	struct distribution unsure; /* the frames in that range, less slow_ns */
	bool is_needed; /* one of its frames is to be explained */
};

void loop_add(struct loop *loop, const struct frame_extent *frame);
void loop_update(struct loop *loop, const struct explain_options *options);
void loop_release(struct loop *loop);

/*
 * Of very many frames a percentile is known only roughly. So count all that may be slow, from
 * a slow_count of 0, and narrow the limit; as long as that returns true, do both again.
 */
void loop_count(struct loop *loop, const struct frame_extent *frame);
bool loop_narrow_limit(struct loop *loop, const struct explain_options *options);

/* The loop whose figures a frame of this one is held to. */
static inline struct loop *loop_judge(struct loop *loop)
{
	return loop->pool && loop->durations.count < ENOUGH_FRAMES ? loop->pool : loop;
}

static inline bool loop_median_is_slow(const struct loop *loop)
{
	return loop->slow_count > loop->durations.count / 2;
}

/* Whether it is too near to have a cause of its own. */
bool loop_is_near_median(const struct loop *loop, const struct frame_extent *frame);

/* Whether a frame of the sample lies between the quartiles. */
bool loop_is_typical(struct loop *loop, const struct frame_extent *frame);

/* The middle of the widest gap between the outliers, or 0 if no gap is wide. */
s64 loop_far_limit(struct loop *loop);

/* When most frames are slow, the median is too, and nothing stands out from it. */
void loop_note_quick_frames(struct loop *loop, struct explanation *explanation);

#endif
