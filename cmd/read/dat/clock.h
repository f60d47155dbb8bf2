/* SPDX-License-Identifier: MIT */
/* The options of a trace.dat that turn its timestamps into nanoseconds. */
#ifndef READ_DAT_CLOCK_H
#define READ_DAT_CLOCK_H

#include "base/cursor.h"
#include "base/strtab.h"

/* From its time on, a guest's stamp becomes (stamp * scale >> fraction_bits) + offset. */
struct guest_clock_sample {
	u64 time;
	s64 offset;
	u64 scale, fraction_bits;
};

typedef VEC(struct guest_clock_sample) clock_samples;

/* A zeroed one changes nothing. The steps apply in this order, as in trace-cmd. */
struct dat_clock {
	str_id name;
	VEC(clock_samples) guest; /* by CPU */
	bool interpolate;
	u32 multiplier, shift;
	s64 offset_ns;
	bool is_date; /* the offset makes it wall-clock time */
};

void dat_clock_add_offset(struct dat_clock *clock, struct text number, s64 unit_ns);
void dat_clock_read_scale(struct dat_clock *clock, struct cursor *option);
void dat_clock_read_guest(struct dat_clock *clock, struct cursor *option);
void dat_clock_release(struct dat_clock *clock);

static inline bool dat_clock_is_plain(const struct dat_clock *clock)
{
	return !clock->guest.count && !clock->multiplier && !clock->offset_ns;
}

s64 dat_clock_to_ns(const struct dat_clock *clock, s32 cpu, u64 time);

#endif
