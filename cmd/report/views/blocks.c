// SPDX-License-Identifier: MIT
#include "report/block_stats.h"
#include "report/view.h"

struct blocks {
	struct view_run run;
	struct block_set set;
};

static const struct column columns[] = {
	{ "name", "block", COLUMN_TEXT },
	{ "count", "count", COLUMN_COUNT },
	{ "incomplete", "partial", COLUMN_COUNT, 2 },
	{ "total_ns", "total", COLUMN_DURATION },
	{ "complete_ns", NULL, COLUMN_DURATION },
	{ "self_ns", "self", COLUMN_DURATION, 4 },
	{ "mean_ns", NULL, COLUMN_DURATION },
	{ "min_ns", NULL, COLUMN_DURATION },
	{ "p50_ns", "p50", COLUMN_DURATION, 3 },
	{ "p90_ns", NULL, COLUMN_DURATION },
	{ "p95_ns", "p95", COLUMN_DURATION, 7 },
	{ "p99_ns", "p99", COLUMN_DURATION, 6 },
	{ "max_ns", "max", COLUMN_DURATION, 5 },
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
	{ NULL, "unknown", COLUMN_DURATION, 4 },
	{ "costs", "costs", COLUMN_COSTS, 1 },
	{ "self_costs", "self costs", COLUMN_COSTS, 1 },
	{ "file", NULL, COLUMN_TEXT },
	{ "line", NULL, COLUMN_ID },
	{ 0 },
};

static void on_span_end(struct observer *self, const struct span *span)
{
	struct blocks *blocks = view_state(self, struct blocks);

	span = selection_part(blocks->run.selection, span);
	if (likely(span))
		block_set_add(&blocks->set, span);
}

static void on_stray_end(struct observer *self, const struct event *end)
{
	struct blocks *blocks = view_state(self, struct blocks);
	const struct selection *selection = blocks->run.selection;

	if (end->name && selection_has_time(selection, end->ts) &&
	    selection_has_thread(selection, end->tid) &&
	    selection_has_name(selection, trace_text(blocks->run.trace, end->name)))
		block_set_get(&blocks->set, end->name)->incomplete++;
}

static void add_row(struct view_run *run, struct block_stats *block)
{
	const struct trace *trace = run->trace;
	struct distribution *all = &block->durations, *self = &block->self_durations;
	struct site site = block->site ? trace_site(trace, block->site) : (struct site){ 0 };
	s64 count = (s64)all->count;
	s64 running_ns = times_known(trace, &block->times, STATE_RUNNING);
	s64 unknown_ns = times_known(trace, &block->times, STATE_UNKNOWN);
	struct cell cells[] = {
		cell_name(trace, block->name),
		cell_int(count),
		cell_int((s64)block->incomplete),
		cell_int(times_total(&block->times)),
		cell_int(block->complete_ns),
		cell_int(block->self_ns),
		count ? cell_int(block->complete_ns / count) : CELL_UNKNOWN,
		cell_int_if(count, all->min),
		cell_int(distribution_percentile(all, 50)),
		cell_int(distribution_percentile(all, 90)),
		cell_int(distribution_percentile(all, 95)),
		cell_int(distribution_percentile(all, 99)),
		cell_int_if(count, all->max),
		cell_int(distribution_percentile(self, 50)),
		cell_int(distribution_percentile(self, 95)),
		cell_int(distribution_percentile(self, 99)),
		cell_int_if(count, self->max),
		cell_int(running_ns),
		cell_int_if(running_ns != TIME_UNKNOWN, block->self_running_ns),
		cell_int(times_known(trace, &block->times, STATE_RUNNABLE)),
		cell_int(times_known(trace, &block->times, STATE_BLOCKED)),
		cell_int(times_known(trace, &block->times, STATE_GPU_WAIT)),
		cell_int(unknown_ns),
		/* With no scheduler events it would only repeat the total. */
		cell_int_if(running_ns != TIME_UNKNOWN, unknown_ns),
		cell_costs(block->costs ? &block->costs->total : NULL),
		cell_costs(block->costs ? &block->costs->self : NULL),
		cell_name(trace, site.file),
		cell_int_if(site.line, site.line),
	};

	table_row(run->table, cells);
}

/* The live table calls this every second, so it changes no figure. */
static int blocks_finish(struct view_run *run)
{
	struct blocks *blocks = container_of(run, struct blocks, run);

	vec_for_each(block, &blocks->set.by_name) {
		if (*block)
			add_row(run, *block);
	}
	return 0;
}

static void blocks_release(struct view_run *run)
{
	block_set_release(&container_of(run, struct blocks, run)->set);
}

static const struct view blocks_view = {
	.name = "blocks",
	.summary = "each block's time, percentiles, thread states and costs",
	.columns = columns,
	.order = "total_ns,name",
	.state_size = sizeof(struct blocks),
	.observer = { .span_end = on_span_end, .stray_end = on_stray_end },
	.hopeful = true,
	.has_data = trace_has_spans,
	.empty = "the capture has no blocks",
	.finish = blocks_finish,
	.release = blocks_release,
};
REGISTER(views, blocks_view);
