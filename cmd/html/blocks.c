// SPDX-License-Identifier: MIT
/* Each block's histogram and slowest occurrences. */
#include "analyze/stats/histogram.h"
#include "analyze/stats/top_n.h"
#include "base/alloc.h"
#include "html/parts.h"

#define BLOCKS_MAX 2000
#define BUCKETS 32

/* Beyond this ratio of slowest to fastest, even buckets would put nearly all in the first. */
#define LINEAR_RANGE_MAX 20

struct block {
	str_id name;
	s64 total_ns;
	struct distribution durations;
	struct slowest slowest;
};

struct block_panel {
	struct view_run run;
	VEC(struct block *) by_name;
	size_t values_kept;
};

static void on_span_end(struct observer *self, const struct span *span)
{
	struct block_panel *blocks = view_state(self, struct block_panel);
	struct occurrence occurrence;
	struct block **block;

	span = selection_part(blocks->run.selection, span);
	if (!span || span->flags & SPAN_INCOMPLETE)
		return;
	block = vec_at(&blocks->by_name, span->name);
	if (!*block) {
		*block = xnew(struct block);
		(*block)->name = span->name;
		(*block)->durations.kept_by_all = &blocks->values_kept;
	}
	occurrence = (struct occurrence){ span->start_ns, span->end_ns - span->start_ns,
					  span->thread->tid };
	(*block)->total_ns = add_saturating((*block)->total_ns, occurrence.duration_ns);
	distribution_add(&(*block)->durations, occurrence.duration_ns);
	slowest_add(&(*block)->slowest, occurrence);
}

static void write_numbers(const s64 *numbers, size_t count, struct buf *out)
{
	json_open(out, '[');
	for (size_t i = 0; i < count; i++)
		json_integer(out, numbers[i]);
	json_close(out, ']');
}

static void write_block(struct html_page *page, struct block *block)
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
	for (size_t i = 0; i < block->slowest.count; i++)
		occurrence_write(&block->slowest.items[i], page->origin_ns, out);
	json_close(out, ']');
	json_close(out, '}');
}

/* The longest first, and names that are no block last. */
static int compare_blocks(const void *a, const void *b)
{
	const struct block *first = *(struct block *const *)a, *second = *(struct block *const *)b;

	if (!first || !second)
		return compare(!first, !second);
	return compare(second->total_ns, first->total_ns);
}

static int blocks_finish(struct view_run *run)
{
	struct block_panel *blocks = container_of(run, struct block_panel, run);
	struct html_page *page = run->context;

	vec_sort(&blocks->by_name, compare_blocks);
	json_open(json_key(&page->data, "blocks"), '[');
	for (size_t i = 0; i < min(blocks->by_name.count, BLOCKS_MAX) && blocks->by_name.items[i];
	     i++)
		write_block(page, blocks->by_name.items[i]);
	json_close(&page->data, ']');
	return 0;
}

static void blocks_release(struct view_run *run)
{
	struct block_panel *blocks = container_of(run, struct block_panel, run);

	vec_for_each(block, &blocks->by_name) {
		if (*block)
			distribution_release(&(*block)->durations);
		free(*block);
	}
	vec_release(&blocks->by_name);
}

const struct view page_blocks = {
	.state_size = sizeof(struct block_panel),
	.observer = { .span_end = on_span_end },
	.has_data = trace_has_spans,
	.finish = blocks_finish,
	.release = blocks_release,
};
