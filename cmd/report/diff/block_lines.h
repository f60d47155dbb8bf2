/* SPDX-License-Identifier: MIT */
/* A map from the names of some blocks of one run to their costs by line. A zeroed one is empty. */
#ifndef REPORT_DIFF_BLOCK_LINES_H
#define REPORT_DIFF_BLOCK_LINES_H

#include "analyze/line_totals.h"
#include "report/run_stats.h"

/* Adds the block if it is new. It may be WHOLE_RUN. */
struct line_set *block_lines_of(struct map *blocks, str_id block);

/* Fills and finishes the sets, with a pass over the capture if there are any. */
int block_lines_collect(struct map *blocks, const struct report *report, struct error *err);
void block_lines_release(struct map *blocks);

#endif
