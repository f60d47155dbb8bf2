/* SPDX-License-Identifier: MIT */
/* An external sort of rows: sorted runs in a temporary file, which are merged as they are read. */
#ifndef REPORT_TABLE_ROW_FILE_H
#define REPORT_TABLE_ROW_FILE_H

#include "report/table/row.h"

struct row_file;

/* Orders two rows of depth 0. */
typedef int row_order(const void *context, const struct row *a, const struct row *b);

/* NULL if there is nowhere to put the file. */
struct row_file *row_file_open(const struct column *columns, row_order *order, const void *context);
void row_file_close(struct row_file *file);

/* A nested row stays behind the row of depth 0 that it follows. Returns 0 or -errno. */
int row_file_add_run(struct row_file *file, struct row *const *rows, size_t count);

/* A row is valid until the next call. NULL is the end, or a failure. */
const struct row *row_file_first(struct row_file *file);
const struct row *row_file_next(struct row_file *file);
int row_file_status(const struct row_file *file); /* 0, or -errno if reading failed */

#endif
