/* SPDX-License-Identifier: MIT */
/* Turns lines back into kernel records, making their formats as it meets new events. */
#ifndef READ_FTRACE_RECORDS_H
#define READ_FTRACE_RECORDS_H

#include "read/ftrace/layout.h"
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

/*
 * For a source that has the values of fields and no text. Returns the layout that events of this
 * name have from now on: the one that they had, the kernel's own where we know all of it, or else
 * the one given, which must last. NULL for a marker, which has only its text.
 */
const struct text_layout *records_adopt_layout(struct records *records, struct text name,
					       const struct text_layout *layout);

/* Like records_make(), for such an event. The line's payload is the text of a marker. */
int records_make_from_values(struct records *records, const struct event_line *line,
			     struct values *values, struct record *record);

#endif
