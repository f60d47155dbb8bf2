/* SPDX-License-Identifier: MIT */
/* The blocks table of a capture that is still being made. */
#ifndef REPORT_LIVE_H
#define REPORT_LIVE_H

#include "report/report.h"

struct live;

/*
 * Observes a model that the caller feeds and that must outlive it. report may
 * be NULL. On a terminal each drawing replaces the last, and fits the screen.
 */
int live_open(struct model *model, const struct report *report, const struct table_options *table,
	      struct live **out, struct error *err);
void live_close(struct live *live);

/* Draws what has ended so far, if a second has passed since the last drawing. */
int live_tick(struct live *live);

/* After model_finish(): replaces the last drawing with the whole table, to stay. */
int live_finish(struct live *live);

/* All of the above for a live capture, with a drawing every second. */
int live_follow(const struct report *report, const struct table_options *table, struct error *err);

#endif
