// SPDX-License-Identifier: MIT
#include "analyze/explain/notes.h"

#include "trace/stack.h"

#define NO_SCHEDULER \
	"the capture has no scheduler events, so it shows which block was slow, but not whether it ran or waited; "
#define NO_IRQ_FLAGS \
	" does not show which events ran in an interrupt, so no thread is blamed for a wake-up; "
#define NO_SAMPLES "the capture has no sampled stacks, so no function is named; "

/* What to change in a recording, in the terms of the tool that made it. */
struct recording_advice {
	const char *no_scheduler, *no_irq_flags, *no_samples;
};

static const struct recording_advice usual_advice = {
	NO_SCHEDULER "record with access to ftrace (see \"tracemark doctor\")",
	"this text" NO_IRQ_FLAGS
	"use the trace.dat or perf.data itself, or \"trace-cmd report -l\"",
	NO_SAMPLES
	"\"tracemark record\" takes them where it may use perf events (see \"tracemark doctor\")",
};

static const struct recording_advice perfetto_advice = {
	NO_SCHEDULER "have Perfetto record sched/sched_switch and sched/sched_waking",
	"this trace" NO_IRQ_FLAGS "record with a newer Perfetto",
	NO_SAMPLES "Perfetto takes them with the data source linux.perf",
};

static bool is_perfetto(const struct trace *trace)
{
	return text_is(text_of(trace->format), "perfetto");
}

static const struct recording_advice *advice_for(const struct trace *trace)
{
	return is_perfetto(trace) ? &perfetto_advice : &usual_advice;
}

static void note_missing_events(struct explanation *out)
{
	const struct trace *trace = out->trace;

	if (!trace_has(trace, EVENT_SWITCH))
		vec_push(&out->notes, advice_for(trace)->no_scheduler);
	else if (!trace_has(trace, EVENT_WAKE))
		vec_push(
			&out->notes,
			"the capture has no wake-up events, so blocked time includes waiting for a CPU, and nothing says who ended it; record sched_waking too");
	else if (trace_meta(trace, META_NO_IRQ_FLAGS))
		vec_push(&out->notes, advice_for(trace)->no_irq_flags);
}

static bool wants_line(const struct cause *cause)
{
	return cause->kind != CAUSE_GPU && cause_place_matters(cause) &&
	       cause->missing_data != MISSING_EVENTS && cause->missing_data != MISSING_STAGE;
}

static const char *missing_from_stack(const struct trace *trace, const struct cause *cause)
{
	bool is_wait = cause->kind != CAUSE_CODE && cause->kind != CAUSE_UNKNOWN;

	if (!cause->stack && !trace_has(trace, EVENT_SAMPLE))
		return advice_for(trace)->no_samples;
	if (!cause->stack && cause->kind == CAUSE_CODE)
		return "too few samples fell into one function to name it; record with a higher --sample";
	if (cause->stack && is_wait && !stack_kernel_depth(trace, stack_of(trace, cause->stack)))
		return "the stacks lack the kernel's frames, which say what a wait was for; record with sudo";
	if (cause->site && !trace_site(trace, cause->site).line)
		return "the function has no line, for want of debug information; build with -g, or install its debug package";
	return NULL;
}

/* Of the slowest frame that lacks something for its largest cause. */
static void note_missing_stacks(struct explanation *out)
{
	const char *note = NULL;

	vec_for_each(frame, &out->frames)
		if (!note && frame->causes.count && wants_line(frame->causes.items))
			note = missing_from_stack(out->trace, frame->causes.items);
	if (note)
		vec_push(&out->notes, note);
}

/* The frames of Android's timeline are their main thread's, but go on after it has done its part. */
static void note_render_thread(struct explanation *out)
{
	const struct trace *trace = out->trace;
	str_id expected = strtab_find(&trace->strings, text_of("expected frame"));

	if (is_perfetto(trace) && expected && trace_span_count(trace, expected) &&
	    !strcmp(out->noun, "frame"))
		vec_push(
			&out->notes,
			"Android's frames are seen from the app's main thread, so time outside any block may be RenderThread's or the GPU's; if the trace has the category gfx, try --frame-block 'DrawFrame*'");
}

void explanation_add_notes(struct explanation *explanation)
{
	note_missing_events(explanation);
	note_missing_stacks(explanation);
	note_render_thread(explanation);
}
