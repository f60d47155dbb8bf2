/* SPDX-License-Identifier: MIT */
/* The parts of ftrace's text form that are both read and written. */
#ifndef FORMAT_FTRACE_TEXT_H
#define FORMAT_FTRACE_TEXT_H

#include "base/buf.h"
#include "base/units.h"
#include "trace/event.h"

#define FTRACE_COMM_COLUMNS 16
#define FTRACE_COMM_BYTES 16 /* in a record, with its NUL */
#define FTRACE_UNKNOWN_COMM "<...>"

/* What the formats that we make start with, and how much of a record that describes. */
#define FTRACE_COMMON_FIELDS                                                           \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"         \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"         \
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
#define FTRACE_COMMON_BYTES 8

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
