/* SPDX-License-Identifier: MIT */
/* Costs and sampled time, added up by block and source line. */
#ifndef ANALYZE_LINE_TOTALS_H
#define ANALYZE_LINE_TOTALS_H

#include "analyze/block_filter.h"

/* A measure is the index of a cost column, or this. */
#define MEASURE_TIME COST_COLUMNS_MAX
#define MEASURES_MAX 6

/* For a set that has estimates. */
#define LINE_ESTIMATES_NOTE \
	"the costs of lines are estimated from samples, and need not add up to those of the blocks"

struct measures {
	int items[MEASURES_MAX];
	size_t count;
};

struct line_totals {
	str_id block; /* the innermost; 0 outside any */
	u32 site; /* see stack_own_line() */
	struct costs costs;
	s64 running_ns;
	u64 samples; /* of that time */
};

/* A zeroed one is empty. */
struct line_set {
	struct map by_line; /* struct line_totals, by block and site */
	struct line_totals all; /* what shares are of */
	struct costs left_out; /* by the selection, as they have no thread or time */
	u64 cost_samples[COST_COLUMNS_MAX]; /* how many each measured cost is the sum of */
	VEC(u32) sites; /* stack_own_line(), by stack */
};

/* Fills a set with what a selection has of one pass. */
struct line_collector {
	struct observer observer;
	struct line_set *lines;
	const struct selection *selection;
	struct block_filter blocks;
};

/*
 * The line that a stack counts for: the innermost of the program's own, or else the innermost.
 * Code without line information has a site for each function, whose line is 0.
 */
u32 stack_own_line(struct trace *trace, u32 stack);

/* "game.c:12", or else the file or the object; nothing if none is known. */
void site_put_place(struct buf *out, const struct trace *trace, u32 site);

/* "solve (game.c:12)". */
void site_put_function_and_place(struct buf *out, const struct trace *trace, u32 site);

void line_set_add_costs(struct line_set *set, struct trace *trace, str_id block,
			const struct cost_sample *sample);
void line_set_merge(struct line_set *set, const struct line_set *more);
void line_set_clear(struct line_set *set);

/*
 * After the last sample. Every line then has the same costs as all: those that were sampled
 * anywhere, and the derived ones whose terms all were.
 */
void line_set_finish(struct line_set *set, struct trace *trace);
void line_set_release(struct line_set *set);

/* block is a pattern, or NULL. Finish the set after the pass. */
void line_collector_observe(struct line_collector *collector, struct line_set *lines,
			    struct model *model, const struct selection *selection,
			    const char *block);
void line_collector_release(struct line_collector *collector);

void line_totals_add(struct line_totals *sum, const struct line_totals *more);

/* The rest are for a finished set. */
bool line_set_has(const struct line_set *set, int measure);
bool line_set_has_estimates(const struct line_set *set, const struct trace *trace);
u64 line_amount(const struct line_totals *line, int measure);
double line_percent(const struct line_set *set, const struct line_totals *line, int measure);

/* The few worth showing: L1m, LLm and CEst, or what there is in their place; then time. */
struct measures line_set_measures(const struct line_set *set, const struct trace *trace);

/* The one of those to sort by; negative if the set is empty. */
int line_set_main_measure(const struct line_set *set, const struct trace *trace);

const char *measure_name(const struct trace *trace, int measure); /* "L1m", or "time" */

static inline bool trace_has_costs_by_line(const struct trace *trace)
{
	return trace_has(trace, EVENT_COST_SAMPLE) || trace_has(trace, EVENT_PROFILE_LINE);
}

static inline bool trace_has_lines(const struct trace *trace)
{
	return trace_has_costs_by_line(trace) || trace_has(trace, EVENT_SAMPLE);
}

#endif
