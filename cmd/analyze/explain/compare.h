/* SPDX-License-Identifier: MIT */
/* Finds a frame's causes, once its time is added up and the history has caught up with it. */
#ifndef ANALYZE_EXPLAIN_COMPARE_H
#define ANALYZE_EXPLAIN_COMPARE_H

#include "analyze/explain/history.h"
#include "analyze/explain/windows.h"

void frame_compare(struct slow_frame *frame, const struct history *history,
		   struct frame_totals *slow, const struct frame_totals *typical);

/* The mean of the typical frames, with where its time goes for causes. */
struct slow_frame typical_frame_describe(const struct history *history,
					 struct frame_totals *typical);

#endif
