// SPDX-License-Identifier: MIT
#include "report/explain/sentences.h"

#include "base/units.h"

/* Below this share, "it was X" would mislead, so the sentence gives the time too. */
#define MOSTLY_PERCENT 80

/* Fewer waits than this are not worth counting. */
#define MANY_WAITS 4

struct phrase {
	const struct explanation *explanation;
	const struct trace *trace;
	struct sentences *out;
};

void sentences_release(struct sentences *sentences)
{
	vec_for_each(line, &sentences->lines)
		buf_release(line);
	vec_release(&sentences->lines);
}

static void new_line(struct phrase *phrase)
{
	vec_push(&phrase->out->lines, (struct buf){ 0 });
}

static printf_like(2, 3) void say(struct phrase *phrase, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(&vec_last(&phrase->out->lines), format, args);
	va_end(args);
}

struct text thread_name(const struct trace *trace, const struct task *thread)
{
	return trace_text(trace, thread ? thread->name : 0);
}

static void say_thread(struct phrase *phrase, const char *before, const struct task *thread)
{
	struct text name = thread_name(phrase->trace, thread);

	if (name.len)
		say(phrase, "%s\"%.*s\"", before, TEXT_ARGS(name));
	else
		say(phrase, "%s%d", *before ? before : "thread ", thread->tid);
}

/* Names another thread, with its id if the name alone would not tell it from the cause's own. */
static void say_other(struct phrase *phrase, const struct cause *cause, const struct task *thread)
{
	struct text name = thread_name(phrase->trace, thread);

	say_thread(phrase, "thread ", thread);
	if (name.len && text_equal(name, thread_name(phrase->trace, cause->thread)))
		say(phrase, " (%d)", thread->tid);
}

static void say_block(struct phrase *phrase, const char *before, str_id block)
{
	if (block)
		say(phrase, "%s%s", before, trace_string(phrase->trace, block));
}

/* The cause's block, or the many that it was spread over. */
static void say_place(struct phrase *phrase, const char *before, const struct cause *cause)
{
	if (cause->block_count <= 1) {
		say_block(phrase, before, cause->block);
		return;
	}
	say(phrase, "%s%u blocks", before, cause->block_count);
	say_block(phrase, " inside ", cause->inside);
	if (cause->block)
		say(phrase, " (above all %s)", trace_string(phrase->trace, cause->block));
}

static void say_place_or_none(struct phrase *phrase, const char *before, const struct cause *cause)
{
	if (cause->block || cause->block_count > 1)
		say_place(phrase, before, cause);
	else
		say(phrase, "outside any block");
}

static bool is_most(s64 part, s64 whole)
{
	return (double)part * 100 >= (double)whole * MOSTLY_PERCENT;
}

static void say_cpu(struct phrase *phrase, const struct cause *cause)
{
	bool alone = is_most(cause->other_ns, cause->time_ns);
	bool crowded = !alone && cause->rival_count > 1;

	say(phrase, "ready to run");
	say_place(phrase, " in ", cause);
	if (!cause->other) {
		say(phrase, "%s",
		    cause->other_ns ?
			    ", but kept off an idle CPU (a CPU quota, or a slow wake from idle)" :
			    ", but without a CPU");
		return;
	}
	say(phrase, ", but ");
	if (crowded)
		say(phrase, "%u other threads had the CPU, above all ", cause->rival_count);
	say_other(phrase, cause, cause->other);
	if (!crowded)
		say(phrase, " had the CPU");
	if (!alone)
		say(phrase, " for %s", format_duration(cause->other_ns).text);
	say_block(phrase, ", running ", cause->other_block);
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

static void say_thread_wait(struct phrase *phrase, const struct cause *cause)
{
	say(phrase, "blocked");
	say_place(phrase, " in ", cause);
	if (cause->lock) {
		say_block(phrase, " on lock ", cause->lock);
		say(phrase, ", which ");
		say_other(phrase, cause, cause->holder);
		say(phrase, " held");
		say_block(phrase, " in ", cause->holder_block);
	}
	if (cause->waker_count > 1) {
		say(phrase, ", until one of %u threads woke it, above all ", cause->waker_count);
		say_other(phrase, cause, cause->other);
		return;
	}
	if (cause->holder == cause->other)
		return;
	say(phrase, ", until ");
	say_other(phrase, cause, cause->other);
	say(phrase, " woke it");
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

	if (cause->missing_data >= MISSING_WAKEUP)
		say(phrase, "blocked ");
	say_place_or_none(phrase, "in ", cause);
	say(phrase, "%s", reasons[cause->missing_data]);
}

static void say_activity(struct phrase *phrase, const struct cause *cause)
{
	switch (cause->kind) {
	case CAUSE_CODE:
		say(phrase, "running ");
		say_place_or_none(phrase, "", cause);
		break;
	case CAUSE_CPU:
		say_cpu(phrase, cause);
		break;
	case CAUSE_THREAD:
		say_thread_wait(phrase, cause);
		break;
	case CAUSE_GPU:
		say_gpu(phrase, cause);
		break;
	case CAUSE_IO:
		say(phrase, "in uninterruptible sleep");
		say_place(phrase, " in ", cause);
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
	if (cause->kind == CAUSE_CODE && cause->typical_ns)
		say(phrase, " for %s, against the usual %s", format_duration(cause->time_ns).text,
		    format_duration(cause->typical_ns).text);
	if (cause->calls > 1 && cause->calls / 2 >= cause->typical_calls) {
		new_line(phrase);
		say(phrase, "it was entered %s times, against the usual %s",
		    format_count((s64)cause->calls).text,
		    format_count((s64)cause->typical_calls).text);
	}
	if (cause->waits >= MANY_WAITS && cause->waits / 2 >= cause->typical_waits) {
		new_line(phrase);
		say(phrase, "that was %s separate waits, against the usual %s",
		    format_count((s64)cause->waits).text,
		    format_count((s64)cause->typical_waits).text);
	}
	vec_for_each(cost, &cause->costs) {
		const struct cost_column *column = &phrase->trace->cost_columns[cost->column];

		new_line(phrase);
		say(phrase, "it came with more %s: %s, against the usual %s",
		    trace_string(phrase->trace, column->title ? column->title : column->name),
		    format_count((s64)cost->value).text, format_count((s64)cost->typical).text);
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
	for (; cause->then; cause = cause->then) {
		new_line(&phrase);
		if (!is_most(cause->then->time_ns, cause->time_ns))
			say(&phrase, "for %s of that, ",
			    format_duration(cause->then->time_ns).text);
		say_thread(&phrase, "", cause->then->thread);
		say(&phrase, " was ");
		say_activity(&phrase, cause->then);
	}
}

void word_frame(const struct explanation *explanation, const struct slow_frame *frame,
		struct buf *out)
{
	s64 excess_ns = frame->duration_ns - frame->median_ns;
	struct text thread = thread_name(explanation->trace, frame->thread);

	buf_printf(out, "%s %llu", explanation->noun, frame->index);
	if (frame->label)
		buf_printf(out, " (%s)", trace_string(explanation->trace, frame->label));
	if (explanation->loop_count > 1 && thread.len)
		buf_printf(out, " of thread \"%.*s\"", TEXT_ARGS(thread));
	else if (explanation->loop_count > 1)
		buf_printf(out, " of thread %d", frame->thread->tid);
	buf_printf(out, " took %s, ", format_duration(frame->duration_ns).text);
	if (excess_ns)
		buf_printf(out, "%s %s ", format_duration(llabs(excess_ns)).text,
			   excess_ns > 0 ? "over" : "under");
	buf_put_string(out, "the median");
	if (frame->lost_events)
		buf_put_string(out, "; events were lost, so it may really be several");
}

void word_verdict(const struct explanation *explanation, struct buf *out)
{
	bool is_frame = !strcmp(explanation->noun, "frame");
	u64 outliers = explanation->outlier_count;

	if (!explanation->frame_count) {
		buf_put_string(out, "there are no frames to explain");
		return;
	}
	if (outliers)
		buf_printf(out, "%s of ", format_count((s64)outliers).text);
	else
		buf_put_string(out, "no outliers among ");
	buf_printf(out, "%s %s%s%s", format_count((s64)explanation->frame_count).text,
		   explanation->noun, is_frame ? "" : " block",
		   explanation->frame_count == 1 ? "" : "s");
	if (outliers)
		buf_printf(out, " %s slow", outliers == 1 ? "was" : "were");
	if (explanation->far_outlier_count)
		buf_printf(out, ", %s of them by far",
			   format_count((s64)explanation->far_outlier_count).text);
	if (explanation->loop_count > 1) {
		buf_printf(out, "; each of %zu threads has frames and a median of its own",
			   explanation->loop_count);
		return;
	}
	buf_printf(out, "; the median is %s", format_duration(explanation->median_ns).text);
	if (!outliers)
		buf_printf(out, ", and the slowest took %s",
			   format_duration(explanation->max_ns).text);
}
