/* SPDX-License-Identifier: MIT */
/*
 * libtraceevent trusts print formats: on a damaged one it divides by zero, reads out of
 * bounds or follows NULL. These checks pass only the part of the language that is safe.
 */
#ifndef TRACE_FTRACE_PRINT_FMT_CHECK_H
#define TRACE_FTRACE_PRINT_FMT_CHECK_H

#include "trace/ftrace/event_format.h"

/* A print format may index this far into a field, whatever its size. */
#define PRINT_INDEX_MAX 32

/* What follows "print fmt:" in the type's format file; no text if that is absent or unsafe. */
struct text print_format_checked(const struct record_type *type);

/* How many arguments a printf format takes, or -1 if it is unsafe. */
int print_conversions(struct text format);

#endif
