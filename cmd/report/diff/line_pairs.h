/* SPDX-License-Identifier: MIT */
/* Which source line of one build is which of another, going by their costs alone. */
#ifndef REPORT_DIFF_LINE_PAIRS_H
#define REPORT_DIFF_LINE_PAIRS_H

#include "trace/trace.h"

#define LINE_TRAITS 4

struct run_line {
	/* In one trace for both runs. The file has no folder, since builds may differ in that. */
	str_id function, file;
	u32 number; /* 0 for code without lines */
	u32 site; /* in its own run's trace */
	/* The cost that rose, then counts that tell lines apart; all for as many calls. */
	double traits[LINE_TRAITS];
	struct run_line *partner; /* the same line in the other run, or NULL */
	bool has_moved; /* out of order, or to another function */
};

typedef VEC(struct run_line) run_line_list;

static inline double run_line_cost(const struct run_line *line)
{
	return line ? line->traits[0] : 0;
}

/* Sets the partners. It sorts both lists, and makes one line of any that have one place. */
void lines_pair(run_line_list *base, run_line_list *new);

#endif
