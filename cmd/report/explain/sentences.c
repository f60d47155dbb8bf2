// SPDX-License-Identifier: MIT
#include "report/explain/sentences.h"

#include "base/units.h"
#include "report/explain/phrase.h"
#include "report/explain/reasons.h"

/* In a typical frame, a rival is not named for less of the wait. */
#define RIVAL_NAMED_PERCENT 5

void sentences_release(struct sentences *sentences)
{
	vec_for_each(line, &sentences->lines)
		buf_release(line);
	vec_release(&sentences->lines);
}

static const char *why_no_cpu(const struct cause *cause)
{
	if (cause->reason == REASON_THROTTLED)
		return "its cgroup had used up its CPU quota";
	if (cause->reason == REASON_IDLE_EXIT)
		return "its CPU was slow to wake from idle";
	if (cause->other_ns)
		return "kept off an idle CPU (a CPU quota, or a slow wake from idle)";
	return "without a CPU";
}

static void say_cpu(struct phrase *phrase, const struct cause *cause)
{
	bool alone = is_most(cause->other_ns, cause->time_ns);
	bool crowded = !alone && cause->rival_count != 1;

	say(phrase, "ready to run");
	say_place(phrase, " in ", cause);
	if (cause->interrupt) {
		say_block(phrase, ", but ", cause->interrupt);
		say(phrase, " had the CPU");
		return;
	}
	if (!cause->other) {
		say(phrase, ", but %s", why_no_cpu(cause));
		return;
	}
	say(phrase, ", but ");
	if (crowded && cause->rival_count)
		say(phrase, "%u ", cause->rival_count);
	if (crowded)
		say(phrase, "other threads had the CPU");
	if (!cause->rival_count && cause->other_ns < cause->time_ns / 100 * RIVAL_NAMED_PERCENT)
		return;
	if (crowded)
		say(phrase, ", above all ");
	say_other(phrase, cause, cause->other);
	if (!crowded)
		say(phrase, " had the CPU");
	if (!alone)
		say(phrase, " for %s", format_duration(cause->other_ns).text);
	say_call_of(phrase, ", running ", cause->other_block, cause->other_text);
}

/* "a 40.0 ms GPU job", or "12 GPU jobs" when no one of them was most of the wait. */
static void say_jobs(struct phrase *phrase, const struct cause *cause, const char *noun)
{
	if (cause->job_count == 1 || is_most(cause->job_ns, cause->other_ns))
		say(phrase, "a %s %s", format_duration(cause->job_ns).text, noun);
	else
		say(phrase, "%u %ss of up to %s", cause->job_count, noun,
		    format_duration(cause->job_ns).text);
}

static void say_gpu(struct phrase *phrase, const struct cause *cause)
{
	const struct task *other = cause->other;

	say(phrase, "waiting");
	say_place(phrase, " in ", cause);
	say(phrase, " for ");
	if (cause->job_count && !other)
		say_jobs(phrase, cause, "GPU job");
	else
		say(phrase, "%s", cause->ring ? "a GPU job" : "the GPU");
	say_block(phrase, " on ring ", cause->ring);
	if (other) {
		new_line(phrase);
		say(phrase, "the job was queued behind ");
		say_jobs(phrase, cause, "job");
		say_thread(phrase, " from ", other);
		if (other->pid)
			say(phrase, " (process %d)", other->pid);
	}
	say_block(phrase, ", submitted in ", cause->submitted_in);
	if (cause->job_count && cause->other_ns < cause->time_ns / 2) {
		new_line(phrase);
		say(phrase,
		    "that accounts for %s; for the rest, the ring ran other jobs or waited for a dependency",
		    format_duration(cause->other_ns).text);
	}
}

static void say_waker(struct phrase *phrase, const struct cause *cause)
{
	if (cause->lock) {
		say_block(phrase, has_details(cause) ? ", on lock " : " on lock ", cause->lock);
		say(phrase, ", which ");
		say_other(phrase, cause, cause->holder);
		say(phrase, " held");
		say_block(phrase, " in ", cause->holder_block);
	}
	if (!cause->other)
		return;
	if (cause->waker_count > 1) {
		say(phrase, ", until one of %u threads woke it, above all ", cause->waker_count);
		say_other(phrase, cause, cause->other);
		return;
	}
	if (cause->holder == cause->other)
		return;
	say(phrase, ", until ");
	say_other(phrase, cause, cause->other);
	say(phrase, cause->reason == REASON_SPIN ? " was done" : " woke it");
}

static void say_queue(struct phrase *phrase, const struct cause *cause)
{
	const struct queue_ahead *ahead = &cause->ahead;

	say_thread(phrase, "queued for thread ", cause->other);
	say(phrase, ", behind ");
	if (ahead->count == 1 && ahead->longest_ns && !ahead->is_backlog) {
		say_frame_name(phrase, &ahead->longest);
		return;
	}
	if (ahead->count)
		say(phrase, "%s other%s", format_count((s64)ahead->count).text,
		    ahead->count == 1 ? "" : "s");
	else
		say(phrase, "others");
	if (!ahead->longest_ns)
		return;
	say(phrase, ahead->is_backlog ? " that had piled up behind " : ", above all ");
	say_frame_name(phrase, &ahead->longest);
	if (ahead->is_backlog)
		say(phrase, ", which took it %s", format_duration(ahead->longest_ns).text);
}

static void say_unknown(struct phrase *phrase, const struct cause *cause)
{
	static const char *const reasons[] = {
		[MISSING_NOTHING] = "",
		[MISSING_SCHEDULER] = ", running or waiting",
		[MISSING_EVENTS] = ", where events were lost or not recorded",
		[MISSING_WAKEUP] = ", and no wake-up was recorded",
		[MISSING_IRQ_FLAGS] = ", until a thread or an interrupt woke it",
	};

	if (cause->missing_data == MISSING_STAGE) {
		say_thread(phrase, "overtaken on thread ", cause->thread);
		say(phrase, ", which served later ones without delay");
		new_line(phrase);
		say(phrase,
		    "it was not ready, or had a lower priority; a span for each stage would tell");
		return;
	}
	if (cause->missing_data >= MISSING_WAKEUP)
		say(phrase, "blocked ");
	say_place_or_none(phrase, "in ", cause);
	say(phrase, "%s", reasons[cause->missing_data]);
}

static void say_activity(struct phrase *phrase, const struct cause *cause)
{
	if (cause->reason == REASON_QUEUED) {
		say_queue(phrase, cause);
		return;
	}
	if (has_details(cause)) {
		say_reason(phrase, cause);
		if (cause->kind == CAUSE_THREAD || cause->kind == CAUSE_IO)
			say_waker(phrase, cause);
		return;
	}
	switch (cause->kind) {
	case CAUSE_CODE:
		say(phrase, "running ");
		say_place_or_none(phrase, "", cause);
		break;
	case CAUSE_CPU:
		say_cpu(phrase, cause);
		break;
	case CAUSE_THREAD:
		say(phrase, "blocked");
		say_place(phrase, " in ", cause);
		say_waker(phrase, cause);
		break;
	case CAUSE_GPU:
		say_gpu(phrase, cause);
		break;
	case CAUSE_IO:
		say(phrase, "in uninterruptible sleep");
		say_place(phrase, " in ", cause);
		if (cause->other)
			say_waker(phrase, cause);
		else
			say(phrase, ", as for disk I/O or a page fault");
		break;
	case CAUSE_SLEEP:
		say(phrase, "asleep");
		say_place(phrase, " in ", cause);
		say(phrase, ", until a timer or an interrupt woke it");
		break;
	case CAUSE_UNKNOWN:
		say_unknown(phrase, cause);
		break;
	}
}

static void say_block_use(struct phrase *phrase, const struct cause *cause)
{
	if (cause->kind == CAUSE_CODE && cause->typical_ns && !cause->interrupt &&
	    (cause->block || !has_details(cause)))
		say(phrase, "%s for %s, against the usual %s",
		    has_details(cause) ? ", which ran" : "", format_duration(cause->time_ns).text,
		    format_duration(cause->typical_ns).text);
	say_evidence(phrase, cause);
	if (cause->calls > 1 && cause->calls / 2 >= cause->typical_calls &&
	    !cause_is_one_call(cause)) {
		new_line(phrase);
		say(phrase, "it was entered %s times, against the usual %s",
		    format_count((s64)cause->calls).text,
		    format_count((s64)cause->typical_calls).text);
	}
	if (cause_has_many_waits(cause)) {
		new_line(phrase);
		say(phrase, "that was %s separate waits, against the usual %s",
		    format_count((s64)cause->waits).text,
		    format_count((s64)cause->typical_waits).text);
	}
	if (cause->reason == REASON_SPIN && !cause->other) {
		new_line(phrase);
		say(phrase, "no block of another thread accounts for that; put the jobs in blocks");
	}
	if (cause->idle_exit_ns)
		say(phrase, "; waking its CPU from idle took %s of the time",
		    format_duration(cause->idle_exit_ns).text);
	vec_for_each(cost, &cause->costs) {
		const struct cost_column *column = &phrase->trace->cost_columns[cost->column];

		new_line(phrase);
		say(phrase, "it came with more %s: %s, against the usual %s",
		    trace_string(phrase->trace, column->title ? column->title : column->name),
		    format_count((s64)cost->value).text, format_count((s64)cost->typical).text);
		if (cost->site)
			say_site(phrase, ", above all in ", cost->site);
	}
}

static void say_link(struct phrase *phrase, const struct cause *link)
{
	say_thread(phrase, "", link->thread);
	say(phrase, " was ");
	say_activity(phrase, link);
}

static void say_chain(struct phrase *phrase, const struct cause *wait)
{
	const struct cause *link = wait->then;

	if (!link)
		return;
	new_line(phrase);
	if (link->besides || !is_most(link->time_ns, wait->time_ns))
		say(phrase, "for %s of that, ", format_duration(link->time_ns).text);
	say_link(phrase, link);
	say_chain(phrase, link);
	while ((link = link->besides)) {
		new_line(phrase);
		say(phrase, "for another %s, ", format_duration(link->time_ns).text);
		say_link(phrase, link);
	}
}

void word_cause(const struct explanation *explanation, const struct cause *cause,
		struct sentences *out)
{
	struct phrase phrase = { explanation, explanation->trace, out };

	new_line(&phrase);
	say_activity(&phrase, cause);
	if (cause->is_pacing) {
		new_line(&phrase);
		say(&phrase,
		    "this looks like an effect, not a cause: the frame came late, and waited for the next vblank or tick");
		return;
	}
	say_block_use(&phrase, cause);
	say_chain(&phrase, cause);
}
