/* SPDX-License-Identifier: MIT */
/* Fixed limits on the figures of blocks, such as frame:p99<16.6ms or draw:D1mr/call<20k. */
#ifndef REPORT_BUDGET_H
#define REPORT_BUDGET_H

#include "report/run_stats.h"

/* What the figure is of: the prefixes late_ and latency_ choose a delay. */
enum budget_subject { BUDGET_SPANS, BUDGET_LATENESS, BUDGET_LATENCY };

struct budget {
	const char *written; /* as the user did */
	char *block; /* a name or a pattern */
	struct text figure; /* a column of the blocks view, or a cost */
	enum budget_subject subject;
	bool per_call;
	bool is_upper, is_inclusive; /* <, <=, > or >= */
	const char *limit; /* whether it is a time or a number depends on the figure */
};

/* string must outlive the budget. Release it even after a failure. */
int budget_parse(struct budget *budget, const char *string, struct error *err);
void budget_release(struct budget *budget);

/*
 * Appends a line on each block that the budget names. Returns 1 if it is met,
 * 0 if it is missed or the run has no such figure, or -errno.
 */
int budget_check(const struct budget *budget, struct run_stats *run, struct buf *lines,
		 struct error *err);

#endif
