/* SPDX-License-Identifier: MIT */
/* The distribution of some frames: beside the list of all, or as a row for each thread. */
#ifndef REPORT_VIEWS_FRAME_FIGURES_H
#define REPORT_VIEWS_FRAME_FIGURES_H

#include "report/table/cells.h"
#include "report/view.h"

/* A zeroed one is empty. */
struct frame_figures {
	struct distribution durations, latencies;
	s64 late_max_ns;
	bool knows_lateness; /* of any of them */
};

/* clang-format off */
#define FRAME_FIGURE_COLUMNS                                      \
	{ "count", "frames", COLUMN_COUNT },                      \
	{ "p50_ns", "p50", COLUMN_DURATION, 1 },                  \
	{ "p95_ns", "p95", COLUMN_DURATION, 5 },                  \
	{ "p99_ns", "p99", COLUMN_DURATION, 2 },                  \
	P999_COLUMNS("p999_ns", 3),                               \
	{ "max_ns", "max", COLUMN_DURATION },                     \
	{ "late_max_ns", "worst lateness", COLUMN_DURATION },     \
	{ "latency_p50_ns", NULL, COLUMN_DURATION },              \
	{ "latency_p99_ns", NULL, COLUMN_DURATION },              \
	{ "latency_p999_ns", NULL, COLUMN_DURATION },             \
	{ "latency_max_ns", "worst latency", COLUMN_DURATION }

#define FRAME_FIGURE_CELLS(run, figures)                                             \
	cell_int((s64)(figures)->durations.count),                                   \
	cell_int(distribution_percentile(&(figures)->durations, 50)),                \
	cell_int(distribution_percentile(&(figures)->durations, 95)),                \
	cell_int(distribution_percentile(&(figures)->durations, 99)),                \
	P999_CELLS(&(figures)->durations),                                           \
	cell_int(distribution_percentile(&(figures)->durations, 100)),               \
	cell_int_if((figures)->knows_lateness && frames_can_be_late(run),            \
		    (figures)->late_max_ns),                                         \
	cell_int(distribution_percentile(&(figures)->latencies, 50)),                \
	cell_int(distribution_percentile(&(figures)->latencies, 99)),                \
	cell_int(distribution_percentile(&(figures)->latencies, 99.9)),              \
	cell_int(distribution_percentile(&(figures)->latencies, 100))
/* clang-format on */

void frame_figures_add(struct frame_figures *figures, const struct frame *frame);
void frame_figures_release(struct frame_figures *figures);

bool frames_can_be_late(const struct view_run *run);
bool frame_is_listed(const struct view_run *run, const struct frame *frame);
bool trace_has_frames(const struct trace *trace);

/* Says what the frames are where that may surprise, or why none ended. */
void frames_add_notes(struct view_run *run, bool any_ended);

#define NO_FRAMES_TEXT \
	"there are no frames: mark them with TRACEMARK_FRAME(), or choose them with --frame-block, --frame-between or --frame-wakeups"

extern const struct view frames_by_thread_view;

#endif
