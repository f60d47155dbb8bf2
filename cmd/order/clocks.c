// SPDX-License-Identifier: MIT
#include "order/clocks.h"

static s64 sync_offset(const struct trace *trace, const char *key)
{
	struct text text = text_of(trace_meta(trace, key));
	s64 ns;

	if (!text_take_s64(&text, &ns) || !time_within_limit(ns))
		return TIME_UNKNOWN;
	return ns;
}

struct input_clock clock_of_input(const struct trace *trace, const char *input, const char *format)
{
	struct input_clock clock = { input, format, trace_meta(trace, META_CLOCK),
				     sync_offset(trace, META_SYNC_MONO),
				     sync_offset(trace, META_SYNC_REALTIME) };

	if (clock.name && !strcmp(clock.name, "mono"))
		clock.to_mono_ns = 0;
	return clock;
}

static bool offset_through(s64 base_ns, s64 other_ns, s64 *offset_ns)
{
	if (base_ns == TIME_UNKNOWN || other_ns == TIME_UNKNOWN)
		return false;
	*offset_ns = other_ns - base_ns;
	return true;
}

static bool is_perfs(const struct input_clock *clock)
{
	return text_is_one_of(text_of(clock->format), "perf-data|perf-script");
}

int clock_offset(struct trace *trace, const struct input_clock *base,
		 const struct input_clock *other, s64 *offset_ns, struct error *err)
{
	*offset_ns = 0;
	if (base->name && other->name && !strcmp(base->name, other->name))
		return 0;
	if (offset_through(base->to_mono_ns, other->to_mono_ns, offset_ns) ||
	    offset_through(base->to_realtime_ns, other->to_realtime_ns, offset_ns))
		return 0;
	if (!base->name && !other->name && !strcmp(base->format, other->format)) {
		trace_warn(trace,
			   "neither %s nor %s names its clock, so they are taken to share one",
			   base->input, other->input);
		return 0;
	}
	error_describe(err, -EINVAL,
		       "the clocks of %s (%s) and %s (%s) differ, and no sync marker relates them",
		       base->input, base->name ? base->name : "unknown", other->input,
		       other->name ? other->name : "unknown");
	return error_hint(
		err,
		"say what to add to the times of %s with --offset, as in --offset 1.5s or --offset 0%s",
		other->input,
		is_perfs(base) || is_perfs(other) ?
			"; or use \"perf record -k mono\", and for text \"perf script --header\"" :
			"");
}

static const char *const clock_keys[] = { META_CLOCK, META_SYNC_MONO, META_SYNC_REALTIME };

struct clock_meta clock_meta_save(const struct trace *trace)
{
	struct clock_meta saved;

	for (size_t i = 0; i < ARRAY_SIZE(clock_keys); i++)
		saved.values[i] = trace_meta(trace, clock_keys[i]);
	return saved;
}

void clock_meta_restore(struct trace *trace, const struct clock_meta *saved)
{
	for (size_t i = 0; i < ARRAY_SIZE(clock_keys); i++)
		trace_set_meta(trace, clock_keys[i], text_of(saved->values[i]));
}
