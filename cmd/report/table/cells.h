/* SPDX-License-Identifier: MIT */
/* The columns and cells that several views have in common: costs, thread states, threads. */
#ifndef REPORT_TABLE_CELLS_H
#define REPORT_TABLE_CELLS_H

#include "analyze/stats/distribution.h"
#include "analyze/totals.h"
#include "report/table/table.h"

/* These last to the end of the enclosing block. */
#define cell_total_costs(block_costs) cell_costs((block_costs) ? total_costs_of(block_costs) : NULL)
#define cell_self_costs(block_costs) cell_costs((block_costs) ? self_costs_of(block_costs) : NULL)

/* The columns and the cells for the thread states. */
/* clang-format off */
#define STATE_COLUMNS(drop_priority)                                       \
	{ "running_ns", "running", COLUMN_DURATION, drop_priority },       \
	{ "runnable_ns", "runnable", COLUMN_DURATION, drop_priority },     \
	{ "blocked_ns", "blocked", COLUMN_DURATION, drop_priority },       \
	{ "gpu_wait_ns", "GPU wait", COLUMN_DURATION, drop_priority },     \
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

/* Of fewer values p99.9 is the maximum, so text leaves it out. */
#define P999_SHOWN_FROM 1000

/* clang-format off */
#define P999_COLUMNS(key, drop_priority) \
	{ key, NULL, COLUMN_DURATION }, { NULL, "p99.9", COLUMN_DURATION, drop_priority }
/* clang-format on */

#define P999_CELLS(distribution)                                      \
	cell_int(distribution_percentile(distribution, 99.9)),        \
		cell_int_if((distribution)->count >= P999_SHOWN_FROM, \
			    distribution_percentile(distribution, 99.9))

/* An id and a name. thread may be NULL. */
#define THREAD_CELLS(trace, thread)                          \
	((thread) ? cell_int((thread)->tid) : CELL_UNKNOWN), \
		cell_name(trace, (thread) ? (thread)->task->name : 0)

#endif
