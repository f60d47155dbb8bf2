/* SPDX-License-Identifier: MIT */
/*
 * Chooses the outline of each segment of a .tmk file: the few events that matter outside it.
 * A reader that takes the outline in place of the segment has the same names, open spans and
 * thread states after it, and closes in the same way what was open before it.
 */
#ifndef WRITE_TMK_OUTLINE_H
#define WRITE_TMK_OUTLINE_H

#include "base/error.h"
#include "trace/trace.h"

struct outliner;

/* The trace has been scanned. */
struct outliner *outliner_new(struct trace *trace, struct error *err);
void outliner_free(struct outliner *self);

/* Takes each event that is stored. */
int outliner_add(struct outliner *self, const struct event *event);

/* Whether the segment holds so many events, or has no room for more. */
bool outliner_has(const struct outliner *self, size_t events);

/*
 * Ends the segment, and sends its outline. Returns false if it has none, because that would not
 * pay or the sink has refused an event.
 */
bool outliner_end_segment(struct outliner *self, struct sink *sink);

/* The contents of the index chunk, after its checksum. Later events may void an outline. */
void outliner_put_index(const struct outliner *self, struct buf *out);

#endif
