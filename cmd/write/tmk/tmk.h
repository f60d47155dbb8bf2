/* SPDX-License-Identifier: MIT */
/* Writes a stream as a .tmk file, which docs/tmk.md specifies. */
#ifndef WRITE_TMK_TMK_H
#define WRITE_TMK_TMK_H

#include <stdio.h>

#include "base/error.h"
#include "trace/trace.h"

/*
 * The sink takes events in any order and stores all but the EVENT_DECODED ones,
 * with the strings, sites, stacks, formats and cost columns that they refer to,
 * and the trace's meta values and notes as they change. Nothing is written before
 * the first chunk is full or flushed.
 */
struct sink *tmk_writer_open(struct trace *trace, FILE *out, struct error *err);

#define TMK_SEGMENT_EVENTS (1 << 15)

/*
 * Before the first event, if the trace has been scanned: gives the file an index, with segments
 * of one to four times so many events. That takes decoding them, and gains nothing unless they
 * come in time order.
 */
void tmk_writer_add_index(struct sink *sink, size_t segment_events);

/* Ends the chunk and flushes it, so that everything so far survives the writer's death. */
int tmk_writer_flush(struct sink *sink);

/* Flushes and marks the file as whole. */
int tmk_writer_finish(struct sink *sink);

u64 tmk_writer_bytes(const struct sink *sink);
void tmk_writer_close(struct sink *sink);

#endif
