// SPDX-License-Identifier: MIT
/* Copies and frees what an explanation is made of. */
#include "analyze/explain/explain.h"
#include "base/alloc.h"

static char *copy_string(const char *string)
{
	return string ? xstrdup(string) : NULL;
}

static struct cause *copy_link(const struct cause *link)
{
	struct cause *copy;

	if (!link)
		return NULL;
	copy = xmalloc(sizeof(*copy));
	*copy = cause_copy(link);
	return copy;
}

struct cause cause_copy(const struct cause *cause)
{
	struct cause copy = *cause;

	memset(&copy.costs, 0, sizeof(copy.costs));
	vec_for_each(cost, &cause->costs)
		vec_push(&copy.costs, *cost);
	copy.text = copy_string(cause->text);
	copy.other_text = copy_string(cause->other_text);
	copy.then = copy_link(cause->then);
	copy.besides = copy_link(cause->besides);
	return copy;
}

static void free_link(struct cause *link)
{
	if (link)
		cause_release(link);
	free(link);
}

void cause_release(struct cause *cause)
{
	vec_release(&cause->costs);
	free(cause->text);
	free(cause->other_text);
	free_link(cause->then);
	free_link(cause->besides);
}

const struct cause *frame_main_cause(const struct slow_frame *frame)
{
	const struct cause *queue = NULL;

	vec_for_each(cause, &frame->causes) {
		if (cause->is_pacing)
			continue;
		if (queue)
			return cause_excess(cause) >= cause_excess(queue) / 2 ? cause : queue;
		if (cause->reason != REASON_QUEUED)
			return cause;
		queue = cause;
	}
	return queue;
}

bool frame_is_told_by(const struct slow_frame *frame, const struct slow_frame *teller)
{
	const struct cause *cause = frame_main_cause(frame);

	return frame != teller && cause && frame->incident && frame->incident == teller->incident &&
	       frame->reach != STALL_IN_OWN_WORK && !frame->is_trigger &&
	       cause_excess(cause) > (frame->duration_ns - frame->median_ns) / 3 * 2;
}

struct slow_frame slow_frame_summary(const struct slow_frame *frame)
{
	const struct cause *cause = frame_main_cause(frame);
	struct slow_frame copy = *frame;

	memset(&copy.causes, 0, sizeof(copy.causes));
	memset(&copy.jumps, 0, sizeof(copy.jumps));
	copy.label = copy_string(frame->label);
	if (cause)
		vec_push(&copy.causes, cause_copy(cause));
	vec_for_each(jump, &frame->jumps)
		vec_push(&copy.jumps, *jump);
	return copy;
}

void slow_frame_release(struct slow_frame *frame)
{
	vec_for_each(cause, &frame->causes)
		cause_release(cause);
	vec_release(&frame->causes);
	vec_release(&frame->jumps);
	free(frame->label);
}

void frame_group_free(struct frame_group *group)
{
	slow_frame_release(&group->worst);
	vec_for_each(each, &group->texts)
		free(each->text);
	vec_release(&group->texts);
	free(group);
}

void explanation_release(struct explanation *explanation)
{
	vec_release(&explanation->slow_members);
	vec_release(&explanation->typical_members);
	vec_for_each(frame, &explanation->frames)
		slow_frame_release(frame);
	vec_for_each(frame, &explanation->typical)
		slow_frame_release(frame);
	vec_for_each(group, &explanation->groups)
		frame_group_free(*group);
	vec_release(&explanation->frames);
	vec_release(&explanation->typical);
	vec_release(&explanation->groups);
	vec_release(&explanation->notes);
}
