// SPDX-License-Identifier: MIT
#include "analyze/stats/histogram.h"

#include "analyze/block_stats.h"
#include "report/view.h"

struct histogram_view {
	struct view_run run;
	struct block_set set;
};

static const struct column columns[] = {
	{ "name", "block", COLUMN_TEXT, 2 },
	{ "from_ns", "from", COLUMN_DURATION },
	{ "to_ns", "to", COLUMN_DURATION },
	{ "count", "count", COLUMN_COUNT },
	{ "total_ns", "total", COLUMN_DURATION, 1 },
	{ "percent", "share", COLUMN_PERCENT, 1 },
	{ NULL, "", COLUMN_BAR },
	{ 0 },
};

static void on_span_end(struct observer *self, const struct span *span)
{
	struct histogram_view *view = view_state(self, struct histogram_view);

	span = selection_part(view->run.selection, span);
	if (span)
		block_set_add(&view->set, span);
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct histogram_view *view = view_state(self, struct histogram_view);
	struct block_stats *frames =
		block_set_for_frame(&view->set, view->run.trace, view->run.selection, frame);

	if (frames)
		distribution_add(&frames->durations, frame->end_ns - frame->start_ns);
}

static int histogram_start(struct view_run *run)
{
	return histogram_check_buckets(run->options->buckets, run->err);
}

static void add_rows(struct view_run *run, struct block_stats *block)
{
	const struct view_options *options = run->options;
	struct distribution *durations = &block->durations;
	s64 whole = options->by_time ? 0 : (s64)durations->count;
	struct histogram histogram;

	histogram_init(&histogram, durations->min, durations->max, options->buckets,
		       options->logarithmic);
	histogram_fill(&histogram, durations);
	for (size_t i = 0; options->by_time && i < histogram.count; i++)
		whole = add_saturating(whole, histogram.sums[i]);
	for (size_t i = 0; i < histogram.count; i++) {
		s64 part = options->by_time ? histogram.sums[i] : histogram.counts[i];
		struct cell cells[] = {
			cell_name(run->trace, block->name),
			cell_int(histogram.edges[i]),
			cell_int(histogram.edges[i + 1]),
			cell_int(histogram.counts[i]),
			cell_int(histogram.sums[i]),
			cell_percent(part, whole),
			cell_bar((double)part / (double)max(whole, 1)),
		};

		table_row(run->table, cells);
	}
}

/* The frames, or else the block that took the most time in more than one span. */
static struct block_stats *choose_block(struct histogram_view *view)
{
	struct block_stats *best = NULL;

	vec_for_each(each, &view->set.by_name) {
		struct block_stats *block = *each;
		int by_repeats;

		if (!block || !block->durations.count)
			continue;
		if (text_is(trace_text(view->run.trace, block->name), FRAME_NAME))
			return block;
		by_repeats = best ? (block->durations.count > 1) - (best->durations.count > 1) : 1;
		if (by_repeats > 0 || (!by_repeats && block->complete_ns > best->complete_ns))
			best = block;
	}
	return best;
}

static int histogram_finish(struct view_run *run)
{
	struct histogram_view *view = container_of(run, struct histogram_view, run);
	const char *wanted = run->options->block;
	struct block_stats *chosen = wanted ? NULL : choose_block(view);

	if (chosen) {
		add_rows(run, chosen);
		table_note(run->table, "this is \"%s\"; choose another block with --block",
			   trace_string(run->trace, chosen->name));
	}
	vec_for_each(block, &view->set.by_name) {
		if (wanted && *block && (*block)->durations.count &&
		    name_matches(wanted, trace_text(run->trace, (*block)->name)))
			add_rows(run, *block);
	}
	return 0;
}

static void histogram_release(struct view_run *run)
{
	block_set_release(&container_of(run, struct histogram_view, run)->set);
}

static const struct view histogram_view = {
	.name = "histogram",
	.summary = "how the durations of one --block are spread",
	.columns = columns,
	.state_size = sizeof(struct histogram_view),
	.observer = { .span_end = on_span_end, .frame_end = on_frame_end },
	.has_data = trace_has_spans,
	.empty = "there is no such block with both a beginning and an end",
	.start = histogram_start,
	.finish = histogram_finish,
	.release = histogram_release,
};
REGISTER(views, histogram_view);
