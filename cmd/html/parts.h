/* SPDX-License-Identifier: MIT */
/* The parts of a page. Each adds members to its data, which page/types.d.ts describes. */
#ifndef HTML_PARTS_H
#define HTML_PARTS_H

#include "analyze/explain/explain.h"
#include "analyze/stats/top_n.h"
#include "base/json.h"
#include "html/html.h"
#include "html/lanes.h"
#include "html/task_numbers.h"
#include "report/diff/diff.h"
#include "report/report.h"

struct html_page {
	const struct report *report;
	const struct html_options *options;
	struct trace *trace;
	struct error *err;
	struct buf data; /* a JSON object that is still open */
	s64 origin_ns; /* what times count from, since JavaScript's numbers are doubles */
	struct explanation explanation;
	struct task_numbers tasks;

	/* Around the slowest frames: set by the frames part, for the timeline. */
	struct time_window windows[LANE_WINDOWS_MAX];
	size_t window_count;
};

/* Views without a table, whose context is the page. They share the tables' pass. */
extern const struct view page_frames, page_blocks, page_flame, page_slow_flame, page_memory;

/* These each read the capture, in this order. */
int page_add_verdicts(struct html_page *page);
int page_add_tables(struct html_page *page);
int page_add_lines(struct html_page *page);
int page_add_timeline(struct html_page *page);

int page_add_diff_table(struct html_page *page, struct diff *diff);

/* Collects what is printed to a stream. Closing it adds that to out as one JSON value. */
struct printed {
	FILE *file;
	char *text;
	size_t size;
};

void printed_open(struct printed *printed);
void printed_close(struct printed *printed, struct buf *out);

static inline void occurrence_write(const struct occurrence *occurrence, s64 origin_ns,
				    struct buf *out)
{
	json_open(out, '[');
	json_integer(out, occurrence->id);
	json_integer(out, occurrence->start_ns - origin_ns);
	json_integer(out, occurrence->duration_ns);
	json_close(out, ']');
}

#endif
