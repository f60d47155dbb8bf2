/* SPDX-License-Identifier: MIT */
/* A table's own copy of a row: one piece of memory, which can be written out and read back. */
#ifndef REPORT_TABLE_ROW_H
#define REPORT_TABLE_ROW_H

#include "report/table/table.h"

struct row {
	size_t size; /* a multiple of 8 */
	const struct row *parent; /* for sorting; NULL once it has been read back */
	u64 serial;
	u32 depth, section;
	struct cell cells[]; /* followed by all that they point to */
};

/* With the derived costs filled in. free() it. */
struct row *row_new(const struct trace *trace, const struct column *columns,
		    const struct cell *cells, size_t count);

/* Points the cells at their own data again, after the row's bytes were moved. */
void row_relocate(struct row *row, const struct column *columns, size_t count);

#endif
