/* SPDX-License-Identifier: MIT */
/*
 * The kernel's records in time order. perf copies one CPU's buffer after another, and a file that
 * is mapped on one CPU may be sampled on the next. This merges the runs where they lie.
 */
#ifndef READ_PERF_DATA_IN_ORDER_H
#define READ_PERF_DATA_IN_ORDER_H

#include "base/heap.h"
#include "read/perf/data/file.h"

/* A zeroed one with a file is ready. */
struct perf_in_order {
	struct perf_file *file;
	size_t opened; /* of file->runs */
	heap_t open; /* struct open_run, by the time of its next record */
	struct open_run *current; /* taken out of that */
};

/* Returns 1 with a parsed record that lasts until the next call, 0 at the end, or -errno. */
int perf_in_order_next(struct perf_in_order *order, const struct perf_record **record);
void perf_in_order_release(struct perf_in_order *order);

#endif
