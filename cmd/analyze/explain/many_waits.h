/* SPDX-License-Identifier: MIT */
/* Makes one cause of many short waits on one line, and of what came with them. */
#ifndef ANALYZE_EXPLAIN_MANY_WAITS_H
#define ANALYZE_EXPLAIN_MANY_WAITS_H

#include "analyze/explain/explain.h"

/* Keeps the causes in order of size. */
void frame_fold_many_waits(struct slow_frame *frame);

#endif
