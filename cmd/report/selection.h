/* SPDX-License-Identifier: MIT */
/* The part of a trace that a report is narrowed to. */
#ifndef REPORT_SELECTION_H
#define REPORT_SELECTION_H

#include "model/model.h"

struct selection {
	const struct trace *trace;
	const char *name; /* a shell pattern, or NULL */
	const char *thread, *process; /* an id or a pattern for the name, or NULL */
	s64 since_ns, until_ns; /* S64_MIN and S64_MAX for no bound; --frame sets both */
};

bool selection_has_name(const struct selection *selection, struct text name);
bool selection_has_thread(const struct selection *selection, s32 tid);
bool selection_has_time(const struct selection *selection, s64 ts);

/* All three, of a span that has ended. */
bool selection_has_span(const struct selection *selection, const struct span *span);

/* How much of start_ns to end_ns is selected. */
s64 selection_overlap(const struct selection *selection, s64 start_ns, s64 end_ns);

#endif
