// SPDX-License-Identifier: MIT
#include "report/block_row.h"
#include "report/view.h"

struct blocks_run {
	struct view_run run;
	struct block_set set;
};

static void on_span_end(struct observer *self, const struct span *span)
{
	struct blocks_run *blocks = view_state(self, struct blocks_run);

	span = selection_part(blocks->run.selection, span);
	if (likely(span))
		block_set_add(&blocks->set, span);
}

static void on_stray_end(struct observer *self, const struct event *end)
{
	struct blocks_run *blocks = view_state(self, struct blocks_run);
	struct text name = trace_text(blocks->run.trace, end->name);

	if (end->name && selection_has_event(blocks->run.selection, end, name))
		block_set_get(&blocks->set, end->name)->totals.incomplete++;
}

/* The live table calls this every second, so it changes no figure. */
static int blocks_finish(struct view_run *run)
{
	struct blocks_run *blocks = container_of(run, struct blocks_run, run);

	vec_for_each(block, &blocks->set.by_name) {
		struct cell cells[BLOCK_COLUMN_COUNT];

		if (!*block)
			continue;
		block_cells(run->trace, *block, cells);
		table_row(run->table, cells);
	}
	return 0;
}

static void blocks_release(struct view_run *run)
{
	block_set_release(&container_of(run, struct blocks_run, run)->set);
}

static const struct view blocks_view = {
	.name = "blocks",
	.summary = "each block's time, percentiles, thread states and costs",
	.columns = block_columns,
	.order = "total_ns,name",
	.state_size = sizeof(struct blocks_run),
	.observer = { .span_end = on_span_end, .stray_end = on_stray_end },
	.single_pass = true,
	.has_data = trace_has_spans,
	.empty = "the capture has no blocks",
	.finish = blocks_finish,
	.release = blocks_release,
};
REGISTER(views, blocks_view);
