/* SPDX-License-Identifier: MIT */
/* The costly lines of a capture, each with the source around it. */
#ifndef REPORT_ANNOTATE_ANNOTATE_H
#define REPORT_ANNOTATE_ANNOTATE_H

#include "analyze/line_totals.h"
#include "report/report.h"

#define ANNOTATE_DEFAULT_TOP 10
#define ANNOTATE_DEFAULT_CONTEXT 2

struct annotate_options {
	const char *block; /* a pattern, or NULL */
	const char *sort; /* a cost, "time", or NULL */
	s64 top; /* how many lines; 0 for all, and negative for those worth showing */
	s64 context; /* how many lines to show on each side of one */
	string_list source_folders;
};

/* A line over all blocks and all functions that it was inlined in, or a function without lines. */
struct annotated_line {
	struct line_totals sum; /* with the block and the site of its largest part */
	double largest_part, weight; /* as percentages */
	bool blocks_differ;
	bool is_costly;
};

/* Consecutive lines of a file; or with file 0, all the costly functions that have no lines. */
struct excerpt {
	str_id file;
	u32 first, last; /* the file may end sooner */
	VEC(const struct annotated_line *) costly; /* by line; functions go costliest first */
	const struct annotated_line *costliest;
	double percent; /* of the measure that they are sorted by */
};

/* A zeroed one is empty. */
struct annotation {
	const struct annotate_options *options;
	struct trace *trace;
	struct line_set lines;
	struct measures measures;
	int sort;
	struct map by_line; /* struct annotated_line by file and line, or by 0 and site */
	VEC(struct excerpt) excerpts; /* costliest first */
	bool omits_lines; /* that have some of the costs */
};

/* Takes a pass over the capture. Release the result even after a failure. */
int annotate(const struct report *report, const struct annotate_options *options,
	     struct annotation *out, struct error *err);
void annotation_release(struct annotation *annotation);

/* Reads the source files. width may be 0 to cut nothing. */
void annotation_print(const struct annotation *annotation, FILE *out, int width);

#endif
