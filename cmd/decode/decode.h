/* SPDX-License-Identifier: MIT */
/* The stage that turns kernel records, marker text and extension records into typed events. */
#ifndef DECODE_DECODE_H
#define DECODE_DECODE_H

#include "base/error.h"
#include "trace/trace.h"

/*
 * Typed events pass through. A raw one is passed on only if keep_raw, and then
 * ahead of what is decoded from it. Decoders keep state, so use one per pass.
 */
struct sink *decode_open(struct trace *trace, bool keep_raw, struct sink *next, struct error *err);
void decode_close(struct sink *decode);

/* Before trace_sweep(): marks what the stage remembers, less what takes it past limit_bytes. */
void decode_mark(struct sink *decode, size_t limit_bytes);

/* Whether records of this tracepoint are decoded. */
bool decode_has_rule(const char *system, const char *name);

#endif
