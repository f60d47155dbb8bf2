/* SPDX-License-Identifier: MIT */
/* The summary of a scanned trace, as "tracemark info" prints it. */
#ifndef REPORT_INFO_H
#define REPORT_INFO_H

#include "trace/trace.h"

/* The text leaves the warnings out, for standard error. */
void info_text(const struct trace *trace, struct buf *out);
void info_json(const struct trace *trace, struct buf *out);

#endif
