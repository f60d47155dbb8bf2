/* SPDX-License-Identifier: MIT */
/* Runs views over a capture: any number of them in one pass. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "report/table/render.h"
#include "report/view.h"

/* What all views of a report share. */
struct report {
	struct capture *capture;
	struct model_options model;
	struct selection selection;
	struct view_options options;
};

#define REPORT_INIT ((struct report){ .selection = SELECTION_ALL, .options.at_ns = TIME_UNKNOWN })

/*
 * A view need not be registered, and with no renderer it gets no table: any observer can
 * join in.
 */
struct report_item {
	const struct view *view;
	struct table_options table;
	const struct view_options *options; /* or NULL for the report's */
	void *context; /* for the view's run */

	/* Optional: an item that takes this one's place if the summary turns out to call for it. */
	const struct report_item *fallback;
	bool (*needs_fallback)(const struct trace *trace);
};

/* A hopeful view may be started, released and started again; only one run of it finishes. */
int report_run(const struct report *report, const struct report_item *items, size_t count,
	       struct error *err);

/* The steps of report_run() for one view, for a caller that drives the model itself. */
int view_start(const struct report_item *item, const struct selection *selection,
	       struct model *model, struct view_run **out, struct error *err);
int view_finish(const struct report_item *item, struct view_run *run);
void view_release(const struct report_item *item, struct view_run *run);

#endif
