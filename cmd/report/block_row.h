/* SPDX-License-Identifier: MIT */
/* A block's figures as a row: what the blocks view prints, and what budgets can name. */
#ifndef REPORT_BLOCK_ROW_H
#define REPORT_BLOCK_ROW_H

#include "analyze/block_stats.h"
#include "report/table/table.h"

#define BLOCK_COLUMN_COUNT 30

extern const struct column block_columns[BLOCK_COLUMN_COUNT + 1];

/* The cells of costs point into costs. */
void block_cells(const struct trace *trace, struct block_stats *block,
		 struct costs costs[COST_PARTS], struct cell *out);

#endif
