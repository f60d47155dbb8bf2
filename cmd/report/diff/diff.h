/* SPDX-License-Identifier: MIT */
/* Two runs compared block by block. */
#ifndef REPORT_DIFF_DIFF_H
#define REPORT_DIFF_DIFF_H

#include "analyze/line_totals.h"
#include "report/run_stats.h"

/* The chance, over all blocks or functions together, that a test takes noise for a change. */
#define FALSE_ALARM_CHANCE 0.01

/* A function or a line is named for at least this share of its block's growth. */
#define GROWTH_SHARE_MIN 0.1

#define DIFF_FUNCTIONS_MAX 5
#define DIFF_LINES_MAX 5

struct diff_options {
	double threshold_percent; /* a smaller change is none */
	s64 noise_floor_ns; /* nor is one of less than this in a span */
	const char *judge; /* "time", "running", "costs" or names of costs, with commas; or NULL */
	const char *block; /* print this block's histograms instead of the table */
	bool is_gate; /* the verdicts decide the exit status */
	bool logarithmic;
	s64 buckets;
};

enum verdict {
	VERDICT_SAME,
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_COSTLIER,
	VERDICT_CHEAPER,
	VERDICT_TOO_FEW, /* spans to tell */
	VERDICT_NOISY, /* there are many, and they vary too much to tell */
	VERDICT_UNKNOWN, /* there are enough, but their running time is not known */
	VERDICT_ADDED,
	VERDICT_REMOVED,
};

enum side { BASE, NEW, SIDE_COUNT };

struct function_growth {
	u32 function; /* see site_function() */
	bool is_wait; /* else it ran for longer */
	s64 ns; /* in each span of the block, on average */
};

struct line_growth {
	u32 site; /* in the new run; with line 0, a function */
	bool is_rest; /* of a function, beside those of its lines that are named */
	s64 growth; /* over all of the new run's calls */
	double percent; /* of the growth of all the block's lines */
};

struct block_change {
	str_id name; /* in the new run's trace, as are the costs' columns; or WHOLE_RUN */
	struct block_stats *blocks[SIDE_COUNT]; /* NULL where it does not occur */
	struct costs costs[SIDE_COUNT];
	struct costs like_for_like[SIDE_COUNT]; /* as if both runs had made as many calls */

	enum verdict verdict;
	/* What the verdict rests on: "p50", "running_mean", a cost...; or NULL. */
	const char *measure;
	double percent; /* by which that changed */
	bool calls_changed; /* by more than the threshold, beside a verdict that is per call */
	VEC(struct function_growth) functions; /* that account for a slower block, most first */

	u32 risen_costs; /* a bit for each that is over the threshold, and not known to be noise */
	str_id line_cost; /* the one of those that was compared by line, or 0 */
	VEC(struct line_growth) lines; /* that account for it, most first */
};

/* A zeroed one is empty. */
struct diff {
	struct diff_options options;
	struct run_stats runs[SIDE_COUNT];
	struct trace *trace; /* the new run's; it gains the base's names and notes */
	int base_costs[COST_COLUMNS_MAX]; /* the base's column for each of the new run's, or < 0 */
	bool judges_time, judges_running;
	u32 judged_costs; /* a bit for each column */
	VEC(struct block_change) changes;
};

/* Reads both captures, which must outlive the diff. Release it even after a failure. */
int diff_compare(struct diff *diff, const struct report *base, const struct report *new,
		 const struct diff_options *options, struct error *err);
void diff_release(struct diff *diff);

int diff_print(struct diff *diff, const struct table_options *options, struct error *err);

/* Keeps costs that depend on the caches from being judged if those differ; fails if they must be. */
int diff_check_caches(struct diff *diff, struct error *err);

/* Sets the verdict of a block that both runs have, as one of so many. */
void diff_judge(const struct diff *diff, struct block_change *change, size_t blocks_compared);

/* Sets the functions of the slower blocks, with another pass over each run if there are any. */
int diff_find_functions(struct diff *diff, const struct report *base, const struct report *new,
			struct error *err);

/* Likewise the lines of the blocks whose costs rose. */
int diff_find_lines(struct diff *diff, const struct report *base, const struct report *new,
		    struct error *err);

/* "+1,200 D1mr in walk (game.c:12), 94% of the rise". */
void line_growth_put(struct buf *out, const struct diff *diff, const struct block_change *change,
		     const struct line_growth *line);

/* The block's name in quotes, or the words for the whole run. */
void block_change_put_name(struct buf *out, const struct diff *diff,
			   const struct block_change *change);

/* NULL in a run that lacks the block. */
static inline struct block_moments *diff_moments(const struct diff *diff,
						 const struct block_change *change, enum side side)
{
	return change->blocks[side] ?
		       run_stats_moments(&diff->runs[side], change->blocks[side]->name) :
		       NULL;
}

static inline bool diff_has_stacks(const struct diff *diff, enum side side)
{
	return trace_has_samples_or_wait_stacks(diff->runs[side].trace);
}

static inline bool diff_has_lines(const struct diff *diff, enum side side)
{
	return trace_has_costs_by_line(diff->runs[side].trace);
}

static inline bool is_regression(const struct block_change *change)
{
	return change->verdict == VERDICT_SLOWER || change->verdict == VERDICT_COSTLIER;
}

#endif
