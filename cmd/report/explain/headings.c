// SPDX-License-Identifier: MIT
/* The sentences that stand above causes: of a frame, of a group, and of the whole capture. */
#include <math.h>

#include "base/units.h"
#include "report/explain/phrase.h"

/* Lateness is mentioned from this share of the frame on. */
#define LATE_MIN_PERCENT 10
#define INCIDENT_FRAMES_NAMED 4

static struct phrase begin(const struct explanation *explanation, struct sentences *out)
{
	struct phrase phrase = { explanation, explanation->trace, out };

	new_line(&phrase);
	return phrase;
}

/* Whose frame it is, where there are several loops and its set does not tell. */
static void say_loop(struct phrase *phrase, const struct slow_frame *frame)
{
	const struct explanation *explanation = phrase->explanation;

	if (explanation->loop_count <= 1 || frame->name.set)
		return;
	if (thread_name(phrase->trace, frame->thread).len)
		say_thread(phrase, " of thread ", frame->thread);
	else
		say(phrase, " of thread %d", frame->thread->tid);
	if (explanation->loop_kind == LOOPS_BY_PROCESS)
		say_process(phrase, frame->thread);
}

static void say_frame(struct phrase *phrase, const struct slow_frame *frame)
{
	say_frame_name(phrase, &frame->name);
	if (frame->label)
		say(phrase, " (%s)", frame->label);
	say_loop(phrase, frame);
}

static bool began_late(const struct slow_frame *frame)
{
	return frame->late_ns > frame->duration_ns / 100 * LATE_MIN_PERCENT;
}

void word_frame(const struct explanation *explanation, const struct slow_frame *frame,
		struct sentences *out)
{
	s64 excess_ns = frame->duration_ns - frame->median_ns;
	struct phrase phrase = begin(explanation, out);

	say_frame(&phrase, frame);
	say(&phrase, " took %s, ", format_duration(frame->duration_ns).text);
	if (excess_ns)
		say(&phrase, "%s %s ", format_duration(llabs(excess_ns)).text,
		    excess_ns > 0 ? "over" : "under");
	say(&phrase, "the median");
	if (began_late(frame))
		say(&phrase, "; that includes beginning %s late",
		    format_duration(frame->late_ns).text);
	if (frame->is_trigger)
		say(&phrase, "; the flight recorder saved it because %s",
		    trace_trigger(phrase.trace).reason ?: "a trigger fired");
	if (frame->lost_events)
		say(&phrase, "; events were lost, so it may really be several");
}

void word_typical(const struct explanation *explanation, const struct slow_frame *typical,
		  struct sentences *out)
{
	struct phrase phrase = begin(explanation, out);

	say(&phrase, "a typical %s", explanation->noun);
	if (typical->name.set)
		say(&phrase, " of set \"%s\"", trace_string(phrase.trace, typical->name.set));
	say_loop(&phrase, typical);
	say(&phrase, " takes %s, and is over the limit itself",
	    format_duration(typical->median_ns).text);
}

static void say_value(struct phrase *phrase, const char *before, double value)
{
	if (value == floor(value) && fabs(value) < (double)LIMIT_TIME_NS)
		say(phrase, "%s%s", before, format_count((s64)value).text);
	else
		say(phrase, "%s%g", before, value);
}

void word_jump(const struct explanation *explanation, const struct counter_jump *jump,
	       const char *when, struct sentences *out)
{
	struct phrase phrase = begin(explanation, out);

	say(&phrase, "%s counter \"%s\" %s", when, trace_string(phrase.trace, jump->name),
	    jump->value > jump->before ? "jumped" : "dropped");
	say_value(&phrase, " from ", jump->before);
	say_value(&phrase, " to ", jump->value);
}

void word_incident(const struct explanation *explanation, const struct slow_frame *frame,
		   struct sentences *out)
{
	struct phrase phrase = { explanation, explanation->trace, out };
	u64 count = 0;

	vec_for_each(other, &explanation->frames) {
		if (!frame_is_told_by(other, frame) || count++ >= INCIDENT_FRAMES_NAMED)
			continue;
		if (count == 1)
			new_line(&phrase);
		say(&phrase, count == 1 ? "the same stall held up " : ", ");
		say_frame(&phrase, other);
		say(&phrase, " (%s)", format_duration(other->duration_ns).text);
	}
	if (count > INCIDENT_FRAMES_NAMED)
		say(&phrase, " and %s more of the slowest",
		    format_count((s64)(count - INCIDENT_FRAMES_NAMED)).text);
}

void word_group(const struct explanation *explanation, const struct frame_group *group,
		struct sentences *out)
{
	struct phrase phrase = begin(explanation, out);
	bool is_one = group->frame_count == 1;

	if (group->held_up_by)
		say(&phrase, "that also held up ");
	say_frame_count(&phrase, group->frame_count);
	if (!group->held_up_by && group->incident_count < group->frame_count)
		say(&phrase, " in %s incident%s", format_count((s64)group->incident_count).text,
		    group->incident_count == 1 ? "" : "s");
	say(&phrase, ", %s over the %s%s", format_duration(group->excess_ns).text,
	    group->is_typical ? "limit" : "median", is_one ? ": " : " in all; worst ");
	say_frame(&phrase, &group->worst);
	say(&phrase, " (%s", format_duration(group->worst.duration_ns).text);
	if (began_late(&group->worst))
		say(&phrase, ", with beginning %s late",
		    format_duration(group->worst.late_ns).text);
	say(&phrase, ")");
}

static void say_period(struct phrase *phrase, const struct frame_group *group)
{
	const struct trace_summary *summary = &phrase->trace->summary;

	new_line(phrase);
	say(phrase, "it recurs every ");
	if (group->period_ns)
		say(phrase, "%s%s", format_duration(group->period_ns).text,
		    group->period_frames ? ", or every " : "");
	if (group->period_frames)
		say_frame_count(phrase, group->period_frames);
	if (group->last_ns - group->first_ns >= (summary->end_ns - summary->start_ns) / 2)
		return;
	say(phrase, ", from %s", format_duration(group->first_ns - summary->start_ns).text);
	say(phrase, " to %s into the capture",
	    format_duration(group->last_ns - summary->start_ns).text);
}

static void say_texts(struct phrase *phrase, const struct frame_group *group)
{
	if (group->has_many_texts) {
		new_line(phrase);
		say(phrase, "the block's text varies among them");
		return;
	}
	if (!group->texts.count || group->texts.items[0].count == group->frame_count)
		return;
	new_line(phrase);
	vec_for_each(each, &group->texts)
		say(phrase, "%s\"%s\" in %s", each == group->texts.items ? "the block was " : ", ",
		    each->text, format_count((s64)each->count).text);
}

void word_group_details(const struct explanation *explanation, const struct frame_group *group,
			struct sentences *out)
{
	struct phrase phrase = { explanation, explanation->trace, out };

	if (group->is_typical || !group->worst.causes.count) {
		new_line(&phrase);
		say(&phrase, "nothing stands out from a typical %s", explanation->noun);
	}
	say_texts(&phrase, group);
	if (group->rivals_differ && group->frame_count > 1) {
		new_line(&phrase);
		say(&phrase, "the machine was busy: the thread that had the CPU varies among them");
	}
	if (group->period_ns || group->period_frames)
		say_period(&phrase, group);
	if (group->unnamed_count) {
		new_line(&phrase);
		say(&phrase, "%s of them had too few stacks to show the function",
		    format_count((s64)group->unnamed_count).text);
	}
}

static void say_limit(struct phrase *phrase)
{
	const struct explanation *explanation = phrase->explanation;

	say(phrase, " took over ");
	if (explanation->limit_percentile <= 0) {
		say(phrase, "%s", format_duration(explanation->limit_ns).text);
		return;
	}
	say(phrase, "p%g", explanation->limit_percentile);
	if (explanation->limit_ns)
		say(phrase, " (%s)", format_duration(explanation->limit_ns).text);
}

static void say_slow_count(struct phrase *phrase)
{
	const struct explanation *explanation = phrase->explanation;
	bool has_limit = explanation->limit_ns || explanation->limit_percentile > 0;
	u64 count = explanation->outlier_count;

	if (count)
		say(phrase, "%s of ", format_count((s64)count).text);
	else
		say(phrase, has_limit ? "none of " : "no outliers among ");
	say_frame_count(phrase, explanation->frame_count);
	if (has_limit)
		say_limit(phrase);
	else if (count)
		say(phrase, " %s slow", count == 1 ? "was" : "were");
	if (explanation->far_outlier_count)
		say(phrase, ", %s of them by far",
		    format_count((s64)explanation->far_outlier_count).text);
}

static void say_reason_count(struct phrase *phrase)
{
	const struct explanation *explanation = phrase->explanation;
	s64 count = 0;

	vec_for_each(group, &explanation->groups)
		count += !(*group)->held_up_by;
	if (count && explanation->outlier_count > 1)
		say(phrase, ", for %s%s reason%s", explanation->ungrouped_count ? "over " : "",
		    format_count(count).text, count == 1 ? "" : "s");
}

void word_verdict(const struct explanation *explanation, struct sentences *out)
{
	static const char *const loops[] = {
		[LOOPS_BY_THREAD] = "threads",
		[LOOPS_BY_PROCESS] = "processes",
		[LOOPS_BY_SET] = "sets",
	};
	struct phrase phrase = begin(explanation, out);

	if (!explanation->frame_count) {
		say(&phrase, "there are no frames to explain");
		return;
	}
	say_slow_count(&phrase);
	say_reason_count(&phrase);
	if (explanation->loop_count > 1) {
		say(&phrase, "; each of %zu %s has a median of its own", explanation->loop_count,
		    loops[explanation->loop_kind]);
		return;
	}
	say(&phrase, "; the median is %s", format_duration(explanation->median_ns).text);
	if (!explanation->outlier_count)
		say(&phrase, ", and the slowest took %s",
		    format_duration(explanation->max_ns).text);
}
