/* SPDX-License-Identifier: MIT */
/*
 * A view: observes the model and fills a table. Each is a file that ends in
 * REGISTER(views, ...).
 */
#ifndef REPORT_VIEW_H
#define REPORT_VIEW_H

#include "base/registry.h"
#include "model/model.h"
#include "model/selection.h"
#include "report/table/table.h"

/* The command's options that only some views read. */
struct view_options {
	const char *block; /* histogram, spans, functions, lines */
	const char *group_by; /* spans, frames, groups */
	const char *filters_path;
	string_list event_filters; /* events: any of them; see event_filter.h */
	const char *cpus; /* events: a list such as 0,2-3 */
	const char *address; /* allocations */
	s64 at_ns; /* allocations; TIME_UNKNOWN for the end */
	double min_percent; /* tree */
	s64 max_depth; /* tree; 0 for no limit */
	bool no_merge; /* tree, counters */
	bool logarithmic, by_time; /* histogram */
	s64 buckets; /* histogram; 0 for the default */
};

/* The first member of a view's state, set before start(). */
struct view_run {
	struct observer observer; /* a copy of the view's */
	struct trace *trace;
	const struct selection *selection;
	const struct view_options *options;
	struct table *table;
	struct error *err;
	void *context; /* from the caller of report_run() */
};

struct view {
	const char *name;
	const char *summary; /* for --help */
	const struct column *columns; /* ended by an empty one */
	/*
	 * The default --sort, or NULL for rows that stream out as they come. Keys are
	 * separated by commas. Amounts go largest first, and names, ids and times
	 * smallest first, unless the key starts with + (rising) or - (falling).
	 */
	const char *order;
	size_t state_size; /* zeroed; begins with struct view_run */
	struct observer observer;
	bool single_pass; /* needs no summary and adds no row before finish(): shares the scan */
	bool needs_only_range; /* of the selection; see capture_narrow() and capture_skim() */
	bool plain_text; /* text is the one titled column, uncut and bare; notes follow a # */

	/* All optional. */
	const struct view *(*variant)(const struct view_options *options); /* NULL for this one */
	bool (*has_data)(const struct trace *trace);
	const char *empty; /* what to tell the user when there is no row */
	int (*start)(struct view_run *run);
	int (*finish)(struct view_run *run); /* the model is still there */
	void (*release)(struct view_run *run);
};

REGISTRY_DECLARE(views, const struct view);

/* The view of that name, in the form that the options ask for; or NULL. */
const struct view *view_find(const char *name, const struct view_options *options);

#define view_state(self, type) container_of(self, type, run.observer)

#endif
