/* SPDX-License-Identifier: MIT */
/* Turns lines back into kernel records, making their formats as it meets new events. */
#ifndef READ_FTRACE_RECORDS_H
#define READ_FTRACE_RECORDS_H

#include "read/ftrace/line.h"
#include "trace/trace.h"

#define RECORD_TYPES_MAX 16384

struct records;

struct records *records_new(struct trace *trace);
void records_free(struct records *records);

/*
 * Fills in a record that is valid until the next call. Returns 0, -EINVAL if
 * the fields are not those of the event, or -E2BIG past RECORD_TYPES_MAX.
 */
int records_make(struct records *records, const struct event_line *line, struct record *record);

#endif
