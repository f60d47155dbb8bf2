// SPDX-License-Identifier: MIT
#include "record/ftrace/clock.h"

#include "base/units.h"

#define STATS_FILE "per_cpu/cpu0/stats"
#define NOW_LABEL "now ts:"
#define READINGS 8

/* Most of these clocks have no clockid_t, but a buffer's statistics tell the time on its own. */
static bool read_clock(const struct instance *instance, s64 *ns)
{
	struct buf stats = { 0 };
	const char *label = instance_read(instance, STATS_FILE, &stats) ?
				    strstr(buf_string(&stats), NOW_LABEL) :
				    NULL;
	struct text now = text_trim(text_of(label ? label + strlen(NOW_LABEL) : ""));
	bool is_read = text_take_decimal(&now, NSEC_PER_SEC, ns) && time_within_limit(*ns);

	buf_release(&stats);
	return is_read;
}

/* The quickest reading is the one that was disturbed least. */
static bool measure(const struct instance *instance, s64 *ahead_ns)
{
	s64 quickest_ns = S64_MAX;

	for (int i = 0; i < READINGS; i++) {
		s64 before_ns = monotonic_ns(), read_ns, took_ns;

		if (!read_clock(instance, &read_ns))
			return false;
		took_ns = monotonic_ns() - before_ns;
		if (took_ns < quickest_ns)
			*ahead_ns = read_ns - (before_ns + took_ns / 2);
		quickest_ns = min(quickest_ns, took_ns);
	}
	return true;
}

int trace_clock_choose(struct instance *instance, const char *name, struct trace *trace,
		       s64 *ahead_ns, struct error *err)
{
	int ret = instance_set(instance, "trace_clock", name, err);

	if (ret == -EINVAL) {
		error_describe(err, ret, "this kernel has no trace clock \"%s\"", name);
		return error_hint(err, "the file trace_clock in tracefs lists its clocks");
	}
	if (ret < 0)
		return ret;
	if (!measure(instance, ahead_ns))
		return error_set(err, -EINVAL,
				 "cannot read the time on the clock \"%s\" from %s/%s", name,
				 instance->path, STATS_FILE);
	trace_set_meta(trace, META_CLOCK, text_of(name));
	trace_set_meta_number(trace, META_SYNC_MONO, -*ahead_ns);
	return 0;
}
