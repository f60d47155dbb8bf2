// SPDX-License-Identifier: MIT
/* The timers that threads set, which say when a sleep should have ended. */
#include "decode/decoder.h"

/* HRTIMER_MODE_PINNED and _SOFT: the tick, perf's clock and the network's timers, but no sleep. */
#define MODES_OF_THE_KERNEL 6

enum { SOFT_EXPIRES, MODE };

/* A line of text has the mode in words, or as a number where its printer lacked those. */
static bool is_kernels_own(const struct record *record, struct field mode)
{
	struct text words = field_text(record, mode);
	u64 bits;

	if (!mode.is_array && !mode.is_dynamic)
		return field_int(record, mode) & MODES_OF_THE_KERNEL;
	if (text_take_number(&words, &bits))
		return bits & MODES_OF_THE_KERNEL;
	return text_find(words, "PINNED") || text_find(words, "SOFT");
}

static bool is_on_timers_clock(const struct trace *trace)
{
	return text_is(text_of(trace_meta(trace, META_CLOCK)), "mono") &&
	       !trace_meta(trace, META_SHIFTED);
}

/*
 * The time is on the timer's clock, which is nearly always CLOCK_MONOTONIC. One on the time of day
 * comes out decades ahead, and so is never due.
 */
static int decode_start(struct decoding *decoding, const struct event *raw,
			const struct field *fields, int variant)
{
	struct event event = event_decoded(raw, EVENT_TIMER);
	s64 due_ns = field_int(&raw->record, fields[SOFT_EXPIRES]);

	if (!fields[SOFT_EXPIRES].present || raw->tid <= 0 || (raw->flags & EVENT_IN_INTERRUPT) ||
	    is_kernels_own(&raw->record, fields[MODE]) || !time_within_limit(due_ns) ||
	    !is_on_timers_clock(decoding->trace))
		return 0;
	event.timer.due_in_ns = due_ns - raw->ts;
	return sink_put(decoding->next, &event);
}

static const struct record_rule rules[] = {
	{ "timer", "hrtimer_start", { "softexpires", "mode" }, decode_start },
	{ 0 },
};

static const struct record_decoder timer_decoder = { rules };
REGISTER(record_decoders, timer_decoder);
