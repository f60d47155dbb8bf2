// SPDX-License-Identifier: MIT
#include "analyze/rare_blocks.h"
#include "report/block_row.h"
#include "report/view.h"

struct blocks_run {
	struct view_run run;
	struct block_set set;
	struct rare_blocks rare;
};

static void on_span_end(struct observer *self, const struct span *span)
{
	struct blocks_run *blocks = view_state(self, struct blocks_run);

	span = selection_part(blocks->run.selection, span);
	if (unlikely(!span))
		return;
	if (likely(block_set_find(&blocks->set, span->name)))
		block_set_add(&blocks->set, span);
	else
		rare_blocks_add(&blocks->rare, &blocks->set, span);
}

static void on_stray_end(struct observer *self, const struct event *end)
{
	struct blocks_run *blocks = view_state(self, struct blocks_run);
	struct text name = trace_text(blocks->run.trace, end->name);

	if (end->name && selection_has_event(blocks->run.selection, end, name))
		rare_blocks_promote(&blocks->rare, &blocks->set, end->name)->totals.incomplete++;
}

static void add_row(struct view_run *run, struct block_stats *block)
{
	struct cell cells[BLOCK_COLUMN_COUNT];
	struct costs costs[COST_PARTS];

	block_cells(run->trace, block, costs, cells);
	table_row(run->table, cells);
}

/* The live table calls this every second, so it changes no figure. */
static int blocks_finish(struct view_run *run)
{
	struct blocks_run *blocks = container_of(run, struct blocks_run, run);

	vec_for_each(block, &blocks->set.by_name)
		if (*block)
			add_row(run, *block);
	for (str_id name = 0; name < blocks->rare.last_by_name.count; name++) {
		struct block_stats block;

		if (!rare_blocks_read(&blocks->rare, name, &block))
			continue;
		add_row(run, &block);
		block_stats_release(&block);
	}
	return 0;
}

static void blocks_release(struct view_run *run)
{
	struct blocks_run *blocks = container_of(run, struct blocks_run, run);

	block_set_release(&blocks->set);
	rare_blocks_release(&blocks->rare);
}

static const struct view blocks_view = {
	.name = "blocks",
	.summary = "each block's time, percentiles, thread states and costs",
	.columns = block_columns,
	.order = "total_ns,name",
	.state_size = sizeof(struct blocks_run),
	.observer = { .span_end = on_span_end, .stray_end = on_stray_end },
	.single_pass = true,
	.needs_only_range = true,
	.has_data = trace_has_spans,
	.empty = "the capture has no blocks",
	.finish = blocks_finish,
	.release = blocks_release,
};
REGISTER(views, blocks_view);
