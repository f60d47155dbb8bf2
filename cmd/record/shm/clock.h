/* SPDX-License-Identifier: MIT */
/*
 * From the cycle counter to CLOCK_MONOTONIC. The two are read together at every
 * drain and times are interpolated in between, which follows NTP's corrections.
 */
#ifndef RECORD_SHM_CLOCK_H
#define RECORD_SHM_CLOCK_H

#include "base/vec.h"

struct clock_sample {
	u64 ticks;
	s64 ns;
};

/* From one sample to the next. */
struct tick_interval {
	struct clock_sample from;
	u64 length_ticks;
	double ns_per_tick;
};

/* A zeroed one needs a sample before it can convert. */
struct tick_clock {
	VEC(struct clock_sample) samples;
	struct tick_interval interval; /* the one that was last used */
};

/* Whether the kernel finds the counter steady enough, and alike on all CPUs, to keep time by. */
bool tick_clock_is_trusted(void);

struct clock_sample tick_clock_read(void);
void tick_clock_add(struct tick_clock *clock, struct clock_sample sample);
void tick_clock_release(struct tick_clock *clock);
s64 tick_clock_seek(struct tick_clock *clock, u64 ticks);

/* False if the interval does not hold ticks. */
static inline bool tick_interval_ns(const struct tick_interval *interval, u64 ticks, s64 *ns)
{
	u64 offset = ticks - interval->from.ticks;

	if (unlikely(offset >= interval->length_ticks))
		return false;
	*ns = interval->from.ns + (s64)((double)(s64)offset * interval->ns_per_tick);
	return true;
}

/* The result lies between the first sample and the last. */
static inline s64 tick_clock_ns(struct tick_clock *clock, u64 ticks)
{
	s64 ns;

	return tick_interval_ns(&clock->interval, ticks, &ns) ? ns : tick_clock_seek(clock, ticks);
}

static inline s64 tick_clock_first_ns(const struct tick_clock *clock)
{
	return clock->samples.items[0].ns;
}

static inline s64 tick_clock_last_ns(const struct tick_clock *clock)
{
	return vec_last(&clock->samples).ns;
}

#endif
