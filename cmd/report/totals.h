/* SPDX-License-Identifier: MIT */
/* Sums over spans, for views that add them up by path, by caller or by name. */
#ifndef REPORT_TOTALS_H
#define REPORT_TOTALS_H

#include "model/model.h"
#include "report/table.h"

struct block_costs {
	struct costs total, self;
};

/* A zeroed one is empty. */
struct totals {
	u64 count, incomplete; /* spans with both ends; with one */
	struct times times, self_times;
	struct block_costs *costs; /* NULL if there are none */
};

/* A span that is not outermost lies inside another that is counted, so only its self figures add. */
void totals_add(struct totals *totals, const struct span *span, bool outermost);
void totals_release(struct totals *totals);

/* *costs, made if it is NULL. */
struct block_costs *block_costs(struct block_costs **costs);
void block_costs_add(struct block_costs **costs, const struct span *span, bool outermost);

static inline struct cell cell_total_costs(const struct block_costs *costs)
{
	return cell_costs(costs ? &costs->total : NULL);
}

static inline struct cell cell_self_costs(const struct block_costs *costs)
{
	return cell_costs(costs ? &costs->self : NULL);
}

/* The columns and the cells for the thread states. */
/* clang-format off */
#define STATE_COLUMNS(spare)                                       \
	{ "running_ns", "running", COLUMN_DURATION, spare },       \
	{ "runnable_ns", "runnable", COLUMN_DURATION, spare },     \
	{ "blocked_ns", "blocked", COLUMN_DURATION, spare },       \
	{ "gpu_wait_ns", "GPU wait", COLUMN_DURATION, spare },     \
	{ "unknown_ns", NULL, COLUMN_DURATION }

#define STATE_CELLS(trace, times)                                  \
	cell_state(trace, times, STATE_RUNNING),                   \
	cell_state(trace, times, STATE_RUNNABLE),                  \
	cell_state(trace, times, STATE_BLOCKED),                   \
	cell_state(trace, times, STATE_GPU_WAIT),                  \
	cell_state(trace, times, STATE_UNKNOWN)
/* clang-format on */

/* times may be NULL. */
static inline struct cell cell_state(const struct trace *trace, const struct times *times,
				     enum thread_state state)
{
	return times ? cell_int(times_known(trace, times, state)) : CELL_UNKNOWN;
}

/* An id and a name. thread may be NULL. */
#define THREAD_CELLS(trace, thread)                          \
	((thread) ? cell_int((thread)->tid) : CELL_UNKNOWN), \
		cell_name(trace, (thread) ? (thread)->task->name : 0)

static inline bool trace_has_spans(const struct trace *trace)
{
	return trace_has(trace, EVENT_BEGIN) || trace_has(trace, EVENT_SPAN) ||
	       trace_has(trace, EVENT_ASYNC_BEGIN);
}

#endif
