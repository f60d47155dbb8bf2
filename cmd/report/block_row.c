// SPDX-License-Identifier: MIT
#include "report/block_row.h"

#include "report/table/cells.h"

const struct column block_columns[BLOCK_COLUMN_COUNT + 1] = {
	{ "name", "block", COLUMN_TEXT },
	{ "count", "count", COLUMN_COUNT },
	{ "incomplete", "partial", COLUMN_COUNT, 2 },
	{ "total_ns", "total", COLUMN_DURATION },
	{ "complete_ns", NULL, COLUMN_DURATION },
	{ "self_ns", "self", COLUMN_DURATION, 4 },
	{ "mean_ns", NULL, COLUMN_DURATION },
	{ "min_ns", NULL, COLUMN_DURATION },
	{ "p50_ns", "p50", COLUMN_DURATION, 2 },
	{ "p90_ns", NULL, COLUMN_DURATION },
	{ "p95_ns", "p95", COLUMN_DURATION, 7 },
	{ "p99_ns", "p99", COLUMN_DURATION, 6 },
	P999_COLUMNS("p999_ns", 6),
	{ "max_ns", "max", COLUMN_DURATION, 3 },
	{ "self_p50_ns", NULL, COLUMN_DURATION },
	{ "self_p95_ns", NULL, COLUMN_DURATION },
	{ "self_p99_ns", NULL, COLUMN_DURATION },
	{ "self_max_ns", NULL, COLUMN_DURATION },
	{ "running_ns", "running", COLUMN_DURATION, 1 },
	{ "self_running_ns", NULL, COLUMN_DURATION },
	{ "runnable_ns", "runnable", COLUMN_DURATION, 1 },
	{ "blocked_ns", "blocked", COLUMN_DURATION, 1 },
	{ "gpu_wait_ns", "GPU wait", COLUMN_DURATION, 1 },
	{ "unknown_ns", NULL, COLUMN_DURATION },
	{ NULL, "unknown", COLUMN_DURATION, 3 },
	{ "costs", "costs", COLUMN_COSTS, 1 },
	{ "self_costs", "self costs", COLUMN_COSTS, 1 },
	{ "file", NULL, COLUMN_TEXT },
	{ "line", NULL, COLUMN_ID },
	{ 0 },
};

void block_cells(const struct trace *trace, struct block_stats *block,
		 struct costs costs[COST_PARTS], struct cell *out)
{
	const struct totals *totals = &block->totals;
	struct distribution *all = &block->durations;
	struct distribution *self = block_self_durations(block);
	struct site site = trace_site(trace, block->site);
	s64 count = (s64)totals->count;
	s64 running_ns = times_known(trace, &totals->times, STATE_RUNNING);
	s64 unknown_ns = times_known(trace, &totals->times, STATE_UNKNOWN);
	struct cell cells[] = {
		cell_name(trace, block->name),
		cell_int(count),
		cell_int((s64)totals->incomplete),
		cell_int(times_total(&totals->times)),
		cell_int(block->complete_ns),
		cell_int(times_total(&totals->self_times)),
		count ? cell_int(block->complete_ns / count) : CELL_UNKNOWN,
		cell_int_if(count, all->min),
		cell_int(distribution_percentile(all, 50)),
		cell_int(distribution_percentile(all, 90)),
		cell_int(distribution_percentile(all, 95)),
		cell_int(distribution_percentile(all, 99)),
		P999_CELLS(all),
		cell_int_if(count, all->max),
		cell_int(distribution_percentile(self, 50)),
		cell_int(distribution_percentile(self, 95)),
		cell_int(distribution_percentile(self, 99)),
		cell_int_if(count, self->max),
		cell_int(running_ns),
		cell_int_if(running_ns != TIME_UNKNOWN, totals->self_times.ns[STATE_RUNNING]),
		cell_int(times_known(trace, &totals->times, STATE_RUNNABLE)),
		cell_int(times_known(trace, &totals->times, STATE_BLOCKED)),
		cell_int(times_known(trace, &totals->times, STATE_GPU_WAIT)),
		cell_int(unknown_ns),
		/* With no scheduler events it would only repeat the total. */
		cell_int_if(running_ns != TIME_UNKNOWN, unknown_ns),
		cell_costs(block_costs_read(totals->costs, COSTS_TOTAL, &costs[COSTS_TOTAL])),
		cell_costs(block_costs_read(totals->costs, COSTS_SELF, &costs[COSTS_SELF])),
		cell_name(trace, site.file),
		cell_int_if(site.line, site.line),
	};

	_Static_assert(ARRAY_SIZE(cells) == BLOCK_COLUMN_COUNT, "a cell for each column");
	memcpy(out, cells, sizeof(cells));
}
