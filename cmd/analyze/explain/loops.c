// SPDX-License-Identifier: MIT
#include "analyze/explain/loops.h"

#include "base/alloc.h"
#include "base/units.h"

/* An outlier is this many standard deviations, and this many percent, over the median. */
#define OUTLIER_DEVIATIONS 6
#define OUTLIER_PERCENT 25
#define NEAR_PERCENT 10
/* From the median to a quartile, in standard deviations of a normal distribution. */
#define QUARTILE_DEVIATIONS 0.6745
/* About half of these lie between the quartiles, and stand for the typical frame. */
#define SAMPLE_SIZE 128
/* Outliers stand far out above a gap in which the excess grows by this factor. */
#define FAR_GAP_RATIO 2.5
/* When this share of the frames is far quicker than the median, the median may be the slow one. */
#define QUICK_PERCENT 10

/* Reservoir sampling, with a hash of the serial for chance so that every run agrees. */
void loop_add(struct loop *loop, const struct frame_extent *frame)
{
	u64 slot;

	distribution_add(&loop->durations, extent_duration(frame));
	slot = ((frame->serial + 1) * 0x9e3779b97f4a7c15ULL >> 24) % loop->durations.count;
	if (loop->sample.count < SAMPLE_SIZE)
		vec_push(&loop->sample, *frame);
	else if (slot < SAMPLE_SIZE)
		loop->sample.items[slot] = *frame;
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

/* Under vsync all frames lie in one bucket, and only the sample tells where. */
static s64 median_of(struct loop *loop)
{
	s64 ns = distribution_percentile(&loop->durations, 50), sampled_ns;
	struct distribution sampled = { 0 };

	if (!loop->durations.buckets)
		return ns;
	vec_for_each(frame, &loop->sample)
		distribution_add(&sampled, extent_duration(frame));
	sampled_ns = distribution_percentile(&sampled, 50);
	distribution_release(&sampled);
	return distribution_bucket(sampled_ns) == distribution_bucket(ns) ? sampled_ns : ns;
}

static void move_limit(struct loop *loop, s64 base_ns, struct distribution *from, u64 rank)
{
	s64 ns = distribution_at_rank(from, rank), least_ns = distribution_round_down(from, ns);

	loop->slow_ns = base_ns + least_ns;
	loop->unsure_ns = distribution_round_up(from, ns) - least_ns;
}

void loop_update(struct loop *loop, const struct explain_options *options)
{
	double outlier_ns;

	loop->median_ns = median_of(loop);
	outlier_ns = (double)loop->median_ns + outlier_distance(loop);
	/* It lies between two bins, so that counting by bins and by durations agree. */
	loop->outlier_ns = distribution_round_up(&loop->durations,
						 (s64)min(outlier_ns, (double)(2 * LIMIT_TIME_NS)));
	if (options->over_percentile > 0)
		move_limit(loop, 0, &loop->durations,
			   distribution_rank(&loop->durations, options->over_percentile));
	else
		loop->slow_ns = options->over_ns ?: loop->outlier_ns;
}

void loop_count(struct loop *loop, const struct frame_extent *frame)
{
	s64 over_ns = extent_duration(frame) - loop->slow_ns;

	if (over_ns > loop->unsure_ns)
		loop->slow_count++;
	else if (over_ns > 0)
		distribution_add(&loop->unsure, over_ns);
}

bool loop_narrow_limit(struct loop *loop, const struct explain_options *options)
{
	u64 unsure_count = loop->unsure.count;
	u64 rank = distribution_rank(&loop->durations, options->over_percentile);
	u64 below = loop->durations.count - loop->slow_count - unsure_count;

	if (unsure_count && rank > below)
		move_limit(loop, loop->slow_ns, &loop->unsure, rank - below);
	else
		loop->unsure_ns = 0;
	distribution_release(&loop->unsure);
	return unsure_count;
}

void loop_release(struct loop *loop)
{
	distribution_release(&loop->durations);
	distribution_release(&loop->unsure);
	vec_release(&loop->sample);
}

bool loop_is_near_median(const struct loop *loop, const struct frame_extent *frame)
{
	return extent_duration(frame) - loop->median_ns <= loop->median_ns / 100 * NEAR_PERCENT;
}

bool loop_is_typical(struct loop *loop, const struct frame_extent *frame)
{
	s64 rounding_ns = loop->durations.buckets ? loop->median_ns / 100 : 0;
	s64 ns = extent_duration(frame);

	return ns >= distribution_percentile(&loop->durations, 25) - rounding_ns &&
	       ns <= distribution_percentile(&loop->durations, 75) + rounding_ns &&
	       llabs(ns - loop->median_ns) <= loop->outlier_ns - loop->median_ns;
}

s64 loop_far_limit(struct loop *loop)
{
	double widest = FAR_GAP_RATIO, previous_excess = 0;
	size_t position = 0;
	s64 limit_ns = 0;
	struct bin bin;

	while (distribution_next(&loop->durations, &position, &bin)) {
		double excess = (double)(bin.value - loop->median_ns);

		if (bin.value <= loop->outlier_ns)
			continue;
		if (previous_excess > 0 && excess >= widest * previous_excess) {
			widest = excess / previous_excess;
			limit_ns = loop->median_ns + (s64)((previous_excess + excess) / 2);
		}
		previous_excess = excess;
	}
	return limit_ns;
}

void loop_note_quick_frames(struct loop *loop, struct explanation *explanation)
{
	double limit_ns = (double)loop->median_ns - outlier_distance(loop);
	struct trace *trace = explanation->trace;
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
		"%s of them took %s or less, so the median of %s may itself be slow; \"tracemark report --view frames\" shows when, and --over sets a limit of your own",
		format_count(count).text, format_duration(slowest_ns).text,
		format_duration(loop->median_ns).text);
	vec_push(&explanation->notes, trace_string(trace, trace_intern(trace, text_of(note))));
	free(note);
}
