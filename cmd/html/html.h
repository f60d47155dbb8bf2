/* SPDX-License-Identifier: MIT */
/* One self-contained page: the files of page/, with the data that they show. */
#ifndef HTML_HTML_H
#define HTML_HTML_H

#include "report/diff/diff.h"
#include "report/report.h"

struct html_options {
	s64 over_ns; /* as in struct explain_options */
	double over_percentile;
	string_list budgets; /* as they were written, and known to parse */
	bool embeds_source;
	string_list source_folders; /* where to look first */
};

/* Reads the capture several times. The caller checks out for errors. */
int html_write_report(const struct report *report, const struct html_options *options, FILE *out,
		      struct error *err);

/* The diff has been through diff_compare(). */
int html_write_diff(struct diff *diff, FILE *out, struct error *err);

#endif
