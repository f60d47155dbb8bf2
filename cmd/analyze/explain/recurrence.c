// SPDX-License-Identifier: MIT
#include "analyze/explain/recurrence.h"

/* Fewer gaps may be alike by chance. */
#define GAPS_MIN 4
/* There is a period if the middle three fifths of the gaps lie this near to their median. */
#define SLACK_PERCENT 10
#define OUTER_PERCENT 20

void recurrence_add(struct recurrence *recurrence, const struct slow_frame *frame)
{
	s64 end_ns = frame->start_ns + frame->duration_ns;

	/* Slow frames that follow each other are one burst. */
	if (recurrence->has_begun && frame->start_ns - recurrence->end_ns <= frame->median_ns / 2) {
		recurrence->end_ns = max(recurrence->end_ns, end_ns);
		return;
	}
	if (recurrence->has_begun) {
		distribution_add(&recurrence->gaps_ns, frame->start_ns - recurrence->start_ns);
		distribution_add(&recurrence->gaps_frames,
				 (s64)(frame->ordinal - recurrence->ordinal));
		recurrence->loops_differ |= frame->loop != recurrence->loop;
	} else {
		recurrence->first_ns = frame->start_ns;
		recurrence->loop = frame->loop;
	}
	recurrence->has_begun = true;
	recurrence->start_ns = frame->start_ns;
	recurrence->end_ns = end_ns;
	recurrence->ordinal = frame->ordinal;
}

static s64 period_of(struct distribution *gaps, s64 slack_percent)
{
	s64 median = distribution_percentile(gaps, 50), slack = median / 100 * slack_percent;

	if (distribution_percentile(gaps, OUTER_PERCENT) < median - slack ||
	    distribution_percentile(gaps, 100 - OUTER_PERCENT) > median + slack)
		return 0;
	return median;
}

/* A wide bucket would make gaps that are merely alike look equal. */
static bool is_exact(const struct distribution *gaps, s64 gap)
{
	return gap > 0 &&
	       distribution_round_up(gaps, gap - 1) + 1 == distribution_round_up(gaps, gap);
}

void recurrence_describe(struct recurrence *recurrence, struct frame_group *group)
{
	s64 frames;

	if (recurrence->gaps_ns.count < GAPS_MIN)
		return;
	frames = recurrence->loops_differ ? 0 : period_of(&recurrence->gaps_frames, 0);
	/* Where every frame is slow, theirs is the period. */
	if (frames == 1)
		return;
	group->first_ns = recurrence->first_ns;
	group->last_ns = recurrence->start_ns;
	group->period_ns = period_of(&recurrence->gaps_ns, SLACK_PERCENT);
	group->period_frames = is_exact(&recurrence->gaps_frames, frames) ? (u64)frames : 0;
}

void recurrence_release(struct recurrence *recurrence)
{
	distribution_release(&recurrence->gaps_ns);
	distribution_release(&recurrence->gaps_frames);
}
