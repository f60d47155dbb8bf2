/* SPDX-License-Identifier: MIT */
/* Counts the time that a CPU took to wake from idle as part of the many waits that let it idle. */
#ifndef ANALYZE_EXPLAIN_IDLE_EXITS_H
#define ANALYZE_EXPLAIN_IDLE_EXITS_H

#include "analyze/explain/explain.h"

/* Keeps the causes in order of size. */
void frame_fold_idle_exits(struct slow_frame *frame);

#endif
