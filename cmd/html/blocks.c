// SPDX-License-Identifier: MIT
/* Each block's histogram and slowest occurrences. */
#include "analyze/block_stats.h"
#include "analyze/stats/histogram.h"
#include "analyze/stats/top_n.h"
#include "html/parts.h"

#define BLOCKS_MAX 2000
#define BUCKETS 32

/* Beyond this ratio of slowest to fastest, even buckets would put nearly all in the first. */
#define LINEAR_RANGE_MAX 20

struct block_panel {
	struct view_run run;
	struct block_set set; /* of complete spans alone */
	struct map slowest; /* struct slowest by name */
};

static struct slowest *slowest_of(struct block_panel *blocks, str_id name)
{
	return map_get_or_new(&blocks->slowest, name, 0, sizeof(struct slowest));
}

static int blocks_start(struct view_run *run)
{
	container_of(run, struct block_panel, run)->set.skips_self_durations = true;
	return 0;
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct block_panel *blocks = view_state(self, struct block_panel);
	struct html_page *page = blocks->run.context;

	span = selection_part(blocks->run.selection, span);
	if (!span || span->flags & SPAN_INCOMPLETE)
		return;
	block_set_add(&blocks->set, span);
	slowest_add(slowest_of(blocks, span->name),
		    (struct occurrence){ span->start_ns, span->end_ns - span->start_ns,
					 task_number(&page->tasks, span->thread->task) });
}

static void write_numbers(const s64 *numbers, size_t count, struct buf *out)
{
	json_open(out, '[');
	for (size_t i = 0; i < count; i++)
		json_integer(out, numbers[i]);
	json_close(out, ']');
}

static void write_block(struct html_page *page, struct block_stats *block,
			const struct slowest *slowest)
{
	struct distribution *durations = &block->durations;
	struct buf *out = &page->data;
	struct histogram histogram;

	histogram_init(&histogram, durations->min, durations->max, BUCKETS,
		       durations->max / LINEAR_RANGE_MAX > durations->min);
	histogram_fill(&histogram, durations);
	json_open(out, '{');
	json_text(json_key(out, "name"), trace_text(page->trace, block->name));
	write_numbers(histogram.edges, histogram.count + 1, json_key(out, "edges_ns"));
	write_numbers(histogram.counts, histogram.count, json_key(out, "counts"));
	json_open(json_key(out, "slowest"), '[');
	for (size_t i = 0; i < slowest->count; i++)
		occurrence_write(&slowest->items[i], page->origin_ns, out);
	json_close(out, ']');
	json_close(out, '}');
}

/* The longest first, and names that are no block last. */
static int compare_blocks(const void *a, const void *b)
{
	const struct block_stats *first = *(struct block_stats *const *)a;
	const struct block_stats *second = *(struct block_stats *const *)b;

	if (!first || !second)
		return compare(!first, !second);
	return compare(second->complete_ns, first->complete_ns);
}

static int blocks_finish(struct view_run *run)
{
	struct block_panel *blocks = container_of(run, struct block_panel, run);
	struct html_page *page = run->context;

	vec_sort(&blocks->set.by_name, compare_blocks);
	json_open(json_key(&page->data, "blocks"), '[');
	for (size_t i = 0; i < min(blocks->set.by_name.count, BLOCKS_MAX); i++) {
		struct block_stats *block = blocks->set.by_name.items[i];

		if (block)
			write_block(page, block, slowest_of(blocks, block->name));
	}
	json_close(&page->data, ']');
	return 0;
}

static void blocks_release(struct view_run *run)
{
	struct block_panel *blocks = container_of(run, struct block_panel, run);

	block_set_release(&blocks->set);
	map_release(&blocks->slowest, free);
}

const struct view page_blocks = {
	.state_size = sizeof(struct block_panel),
	.observer = { .span_end = on_span_end },
	.has_data = trace_has_spans,
	.start = blocks_start,
	.finish = blocks_finish,
	.release = blocks_release,
};
