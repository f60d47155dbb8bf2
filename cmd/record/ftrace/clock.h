/* SPDX-License-Identifier: MIT */
/* Recording on another of ftrace's clocks than the monotonic one. */
#ifndef RECORD_FTRACE_CLOCK_H
#define RECORD_FTRACE_CLOCK_H

#include "record/ftrace/instance.h"
#include "trace/trace.h"

/* Those that count nanoseconds. */
#define TRACE_CLOCKS "mono|mono_raw|boot|tai|local|global|perf"

/* Gives how far the clock is ahead of CLOCK_MONOTONIC now, to some microseconds. */
int trace_clock_choose(struct instance *instance, const char *name, struct trace *trace,
		       s64 *ahead_ns, struct error *err);

#endif
