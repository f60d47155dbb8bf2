/* SPDX-License-Identifier: MIT */
/* The parts of ftrace's text form that are both read and written. */
#ifndef TRACE_FTRACE_TEXT_H
#define TRACE_FTRACE_TEXT_H

#include "base/buf.h"
#include "base/units.h"

#define FTRACE_COMM_COLUMNS 16

/* Our own additions. The kernel escapes nothing, so a line of ours that does starts with a sign. */
#define FTRACE_ESCAPED_LINE "\\"
#define FTRACE_NO_CPU "---"
#define FTRACE_NO_THREAD "<none>"
#define FTRACE_CLOCK_LABEL "clock:"

/* A record's common_flags and common_preempt_count: a column such as "d.h2." */
struct record_context {
	u8 flags;
	u8 preempt_count;
};

/* Takes the four to seven characters that kernels have printed. */
bool record_context_parse(struct text column, struct record_context *context);
struct formatted record_context_format(struct record_context context);

/* escape_terminal(), and its inverse, made exact by doubling backslashes. */
void ftrace_escape(struct buf *out, struct text text);
void ftrace_unescape(struct buf *out, struct text text);

#endif
