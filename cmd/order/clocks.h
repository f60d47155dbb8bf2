/* SPDX-License-Identifier: MIT */
/* Relates the clocks of inputs that are to be merged. */
#ifndef ORDER_CLOCKS_H
#define ORDER_CLOCKS_H

#include "base/error.h"
#include "trace/trace.h"

/* What one input says of its clock. */
struct input_clock {
	const char *input, *format;
	const char *name; /* or NULL */
	s64 to_mono_ns,
		to_realtime_ns; /* to add to its times; TIME_UNKNOWN without a sync marker */
};

/* From the trace's meta values, which must be those of this input alone. */
struct input_clock clock_of_input(const struct trace *trace, const char *input, const char *format);

/* Finds what to add to other's times to put them on base's clock, or says why it cannot. */
int clock_offset(struct trace *trace, const struct input_clock *base,
		 const struct input_clock *other, s64 *offset_ns, struct error *err);

/* A merged trace is on its first input's clock, whatever reading the others sets. */
struct clock_meta {
	const char *values[3];
};

struct clock_meta clock_meta_save(const struct trace *trace);
void clock_meta_restore(struct trace *trace, const struct clock_meta *saved);

#endif
