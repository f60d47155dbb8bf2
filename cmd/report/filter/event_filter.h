/* SPDX-License-Identifier: MIT */
/* Picks kernel records as "trace-cmd report -F" does: "EVENT,SYSTEM/EVENT: EXPRESSION". */
#ifndef REPORT_FILTER_EVENT_FILTER_H
#define REPORT_FILTER_EVENT_FILTER_H

#include "base/error.h"
#include "trace/trace.h"

struct record_filter;

/* Either half may be left out. Fails with ERROR_MISUSE. */
int record_filter_open(const char *string, struct trace *trace, struct record_filter **out,
		       struct error *err);
void record_filter_close(struct record_filter *filter);

/* Takes an EVENT_RECORD. */
bool record_filter_match(struct record_filter *filter, const struct event *event);

/* A field of the expression that none of the named events has had, or no text. */
struct text record_filter_unseen_field(const struct record_filter *filter);

#endif
