// SPDX-License-Identifier: MIT
#include "analyze/explain/outliers.h"

#include "analyze/stats/distribution.h"
#include "base/alloc.h"
#include "base/heap.h"
#include "base/units.h"

/* An outlier is this many standard deviations, and this many percent, over the median. */
#define OUTLIER_DEVIATIONS 6
#define OUTLIER_PERCENT 25
/* From the median to a quartile, in standard deviations of a normal distribution. */
#define QUARTILE_DEVIATIONS 0.6745
/* About half of these lie between the quartiles, and stand for the typical frame. */
#define SAMPLE_SIZE 128
/* Outliers stand far out above a gap in which the excess grows by this factor. */
#define FAR_GAP_RATIO 2.5
/* With fewer frames, the quartiles say nothing of the noise. */
#define ENOUGH_FRAMES 5
/* When this share of the frames is far quicker than the median, the median may be the slow one. */
#define QUICK_PERCENT 10

/* Frames that are alike: all blocks of the name, or the frame marks of one thread. */
struct loop {
	u32 index;
	struct distribution durations;
	heap_t slowest; /* of frame_extent, the quickest on top */
	frame_extents sample;
	s64 median_ns;
};

struct search {
	struct observer observer;
	const struct explain_options *options;
	struct map loops_by_thread;
	VEC(struct loop *) loops;
	struct distribution durations;
	size_t durations_kept; /* by all loops together */
	frame_extents *chosen;
};

static s64 duration_of(const struct frame_extent *frame)
{
	return frame->end_ns - frame->start_ns;
}

static struct loop *loop_of(struct search *search, const struct frame *frame)
{
	u64 key = frame->loop;
	struct loop *loop = map_get_or_new(&search->loops_by_thread, key, 0, sizeof(*loop));

	if (!loop->durations.count) {
		loop->index = (u32)search->loops.count;
		loop->durations.kept_by_all = &search->durations_kept;
		vec_push(&search->loops, loop);
	}
	return loop;
}

/* Reservoir sampling, with a hash of the index for chance so that every run agrees. */
static void sample_frame(struct loop *loop, const struct frame_extent *frame)
{
	u64 slot = ((frame->index + 1) * 0x9e3779b97f4a7c15ULL >> 24) % loop->durations.count;

	if (loop->sample.count < SAMPLE_SIZE)
		vec_push(&loop->sample, *frame);
	else if (slot < SAMPLE_SIZE)
		loop->sample.items[slot] = *frame;
}

static bool is_among_slowest(const struct search *search, const struct loop *loop, s64 duration_ns)
{
	return search->options->frame < 0 && search->options->top &&
	       (loop->slowest.count < search->options->top ||
		duration_ns > loop->slowest.items[0].key);
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct search *search = container_of(self, struct search, observer);
	bool asked_for = (s64)frame->index == search->options->frame;
	struct frame_extent extent;
	struct loop *loop;

	if (frame->end_ns == TIME_UNKNOWN || !frame->thread)
		return;
	loop = loop_of(search, frame);
	extent = (struct frame_extent){
		frame->index, (frame->span ? frame->span->end_thread : frame->thread)->task,
		frame->start_ns, frame->end_ns, .loop = loop->index
	};
	distribution_add(&search->durations, duration_of(&extent));
	distribution_add(&loop->durations, duration_of(&extent));
	sample_frame(loop, &extent);
	if (!asked_for && !is_among_slowest(search, loop, duration_of(&extent)))
		return;
	extent.is_slow = true;
	if (frame->label.len)
		extent.label = trace_intern(model_trace(self->model), buf_text(&frame->label));
	if (asked_for) {
		vec_push(search->chosen, extent);
		return;
	}
	heap_push(&loop->slowest, duration_of(&extent), -(s64)frame->index,
		  xmemdup(&extent, sizeof(extent)));
	if (loop->slowest.count > search->options->top)
		free(heap_pop(&loop->slowest));
}

/*
 * The nearer quartile measures the noise: the other may lie among the outliers, or skipped
 * frames.
 */
static double outlier_distance(struct loop *loop)
{
	s64 below = loop->median_ns - distribution_percentile(&loop->durations, 25);
	s64 above = distribution_percentile(&loop->durations, 75) - loop->median_ns;
	double noise = OUTLIER_DEVIATIONS * (double)min(below, above) / QUARTILE_DEVIATIONS;
	double margin = (double)loop->median_ns * OUTLIER_PERCENT / 100;

	return max(noise, margin);
}

/* It lies between two bins, so that counting by bins and choosing by durations agree. */
static double outlier_threshold(struct loop *loop)
{
	double threshold = (double)loop->median_ns + outlier_distance(loop);

	return (double)distribution_round_up(&loop->durations,
					     (s64)min(threshold, (double)(2 * LIMIT_TIME_NS)));
}

/* When most frames are slow, the median is too, and nothing stands out from it. */
static void note_quick_frames(struct trace *trace, struct loop *loop,
			      struct explanation *explanation)
{
	double limit_ns = (double)loop->median_ns - outlier_distance(loop);
	s64 count = 0, slowest_ns = 0;
	size_t position = 0;
	struct bin bin;
	char *note;

	while (distribution_next(&loop->durations, &position, &bin) &&
	       (double)bin.value < limit_ns) {
		count += (s64)bin.count;
		slowest_ns = bin.value;
	}
	if (count < ENOUGH_FRAMES || (u64)count * 100 < loop->durations.count * QUICK_PERCENT)
		return;
	note = xasprintf(
		"%s of them took %s or less, so the median of %s may itself be slow; \"tracemark report --view frames\" shows when, and \"tracemark diff\" compares two cuts",
		format_count(count).text, format_duration(slowest_ns).text,
		format_duration(loop->median_ns).text);
	vec_push(&explanation->notes, trace_string(trace, trace_intern(trace, text_of(note))));
	free(note);
}

/* Returns how many outliers the loop has, chosen or not. */
static u64 choose_outliers(struct loop *loop, frame_extents *chosen)
{
	size_t position = 0;
	double threshold;
	struct bin bin;
	u64 count = 0;

	loop->median_ns = distribution_percentile(&loop->durations, 50);
	threshold = outlier_threshold(loop);
	vec_for_each(item, &loop->slowest)
		if ((double)item->key > threshold)
			vec_push(chosen, *(struct frame_extent *)item->value);
	while (distribution_next(&loop->durations, &position, &bin))
		count += (double)bin.value > threshold ? bin.count : 0;
	return count;
}

/* How many outliers lie above the widest gap between them, or 0 if no gap is wide. */
static u64 count_far_outliers(struct loop *loop)
{
	double threshold = outlier_threshold(loop), widest = FAR_GAP_RATIO, previous_excess = 0;
	u64 left = loop->durations.count, count = 0;
	size_t position = 0;
	struct bin bin;

	for (; distribution_next(&loop->durations, &position, &bin); left -= bin.count) {
		double excess = (double)(bin.value - loop->median_ns);

		if ((double)bin.value <= threshold)
			continue;
		if (previous_excess > 0 && excess >= widest * previous_excess) {
			widest = excess / previous_excess;
			count = left;
		}
		previous_excess = excess;
	}
	return count;
}

static void choose_typical(struct loop *loop, frame_extents *chosen)
{
	double threshold = outlier_threshold(loop);
	s64 low = distribution_percentile(&loop->durations, 25);
	s64 high = distribution_percentile(&loop->durations, 75);
	s64 rounding = loop->durations.buckets ? loop->median_ns / 100 : 0;

	vec_for_each(frame, &loop->sample)
		if (duration_of(frame) >= low - rounding && duration_of(frame) <= high + rounding &&
		    (double)duration_of(frame) <= threshold)
			vec_push(chosen, *frame);
}

static int slowest_first(const void *a, const void *b)
{
	const struct frame_extent *x = a, *y = b;

	return duration_of(x) != duration_of(y) ? compare(duration_of(y), duration_of(x)) :
						  compare(x->index, y->index);
}

static bool has_frame_of(const frame_extents *frames, const struct loop *loop)
{
	vec_for_each(frame, frames)
		if (frame->loop == loop->index)
			return true;
	return false;
}

static void choose(struct search *search, struct explanation *explanation)
{
	frame_extents *chosen = search->chosen;

	explanation->frame_count = search->durations.count;
	explanation->median_ns = distribution_percentile(&search->durations, 50);
	explanation->max_ns = distribution_percentile(&search->durations, 100);
	vec_for_each(loop, &search->loops)
		explanation->outlier_count += choose_outliers(*loop, chosen);
	explanation->loop_count = search->loops.count;
	if (search->loops.count == 1) {
		explanation->far_outlier_count = count_far_outliers(search->loops.items[0]);
		note_quick_frames(model_trace(search->observer.model), search->loops.items[0],
				  explanation);
	}
	if (explanation->frame_count && explanation->frame_count < ENOUGH_FRAMES)
		vec_push(&explanation->notes,
			 "there are too few to tell what is typical; record for longer");
	vec_sort(chosen, slowest_first);
	if (search->options->frame < 0)
		chosen->count = min(chosen->count, search->options->top);
	vec_for_each(loop, &search->loops)
		if (has_frame_of(chosen, *loop))
			choose_typical(*loop, chosen);
	vec_for_each(frame, chosen)
		frame->median_ns = search->loops.items[frame->loop]->median_ns;
}

static void loop_free(void *value)
{
	struct loop *loop = value;

	distribution_release(&loop->durations);
	vec_for_each(item, &loop->slowest)
		free(item->value);
	vec_release(&loop->slowest);
	vec_release(&loop->sample);
	free(loop);
}

int outliers_find(struct capture *capture, const struct explain_options *options,
		  struct explanation *explanation, frame_extents *chosen, struct error *err)
{
	struct search search = { .observer.frame_end = on_frame_end,
				 .options = options,
				 .chosen = chosen };
	struct model *model = model_new(capture_trace(capture), &options->model, err);
	int ret;

	model_observe(model, &search.observer);
	ret = model_run(model, capture, 0);
	if (!ret)
		choose(&search, explanation);
	model_free(model);
	map_release(&search.loops_by_thread, loop_free);
	vec_release(&search.loops);
	distribution_release(&search.durations);
	return ret;
}
