/* SPDX-License-Identifier: MIT */
/* A whole run, block by block, to be compared with another or with a budget. */
#ifndef REPORT_RUN_STATS_H
#define REPORT_RUN_STATS_H

#include "analyze/lateness_stats.h"
#include "analyze/stats/significance.h"
#include "report/report.h"

/* In place of a block's name. */
#define WHOLE_RUN 0
#define WHOLE_RUN_WORDS "the whole run"

/* A zeroed one is empty. */
struct run_stats {
	bool counts_lateness; /* the caller's choice */
	struct trace *trace;
	/*
	 * With the frames as a block, and a profile's functions as blocks that have only self
	 * costs.
	 */
	struct block_set blocks;
	struct block_stats whole; /* without blocks: all costs by line, as its self costs */
	struct map moments; /* struct block_moments by name */
	struct frame_meter frames;
	size_t running_times_kept;
	struct lateness_stats late; /* empty without counts_lateness */
};

/* Of complete spans. */
struct block_moments {
	struct moments time;
	struct moments running; /* of the spans with no unknown time */
	struct distribution running_times;
	struct moments *costs; /* by cost column, derived ones included; NULL if there are none */
};

/* Takes a pass over the report's capture. */
int run_stats_collect(struct run_stats *stats, const struct report *report, struct error *err);
void run_stats_release(struct run_stats *stats);

/* Empty if the block has no complete span. */
struct block_moments *run_stats_moments(const struct run_stats *stats, str_id name);

#endif
