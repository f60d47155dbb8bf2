// SPDX-License-Identifier: MIT
#include "analyze/stats/distribution.h"
#include "analyze/stats/top_n.h"
#include "base/alloc.h"
#include "base/heap.h"
#include "model/frame_meter.h"
#include "report/table/cells.h"
#include "report/view.h"

#define SLOWEST_COUNT 5
/* Frames that overlap end out of order. A row waits for earlier ones, but not for ever. */
#define WAITING_MAX 16384

struct ended_frame {
	struct frame frame; /* without its span */
	bool selected;
	struct times times;
	struct costs costs;
};

struct frames_run {
	struct view_run run;
	struct frame_meter meter;
	heap_t waiting; /* struct ended_frame, by index */
	u64 next_index;
	u64 unfinished;
	struct distribution durations;
	struct slowest slowest;
};

static const struct column columns[] = {
	{ "index", "frame", COLUMN_ID },
	{ "start_ns", "start", COLUMN_TIME, 4 },
	{ "duration_ns", "duration", COLUMN_DURATION },
	STATE_COLUMNS(3),
	{ "costs", "costs", COLUMN_COSTS, 4 },
	{ "tid", NULL, COLUMN_ID },
	{ "thread", "thread", COLUMN_TEXT, 6 },
	{ "label", "label", COLUMN_TEXT, 1 },
	{ NULL, "", COLUMN_BAR, 2 },
	{ 0 },
};

static void add_row(struct frames_run *frames, const struct ended_frame *ended)
{
	const struct trace *trace = frames->run.trace;
	const struct frame *frame = &ended->frame;
	s64 duration_ns = frame->end_ns - frame->start_ns;
	struct cell cells[] = {
		cell_int((s64)frame->index),
		cell_int(frame->start_ns),
		cell_int(duration_ns),
		STATE_CELLS(trace, frame->thread ? &ended->times : NULL),
		cell_costs(&ended->costs),
		THREAD_CELLS(trace, frame->thread),
		cell_buf(&frame->label),
		cell_bar((double)duration_ns),
	};

	table_row(frames->run.table, cells);
	slowest_add(&frames->slowest,
		    (struct occurrence){ frame->start_ns, duration_ns, (s64)frame->index });
	distribution_add(&frames->durations, duration_ns);
}

static void ended_frame_free(struct ended_frame *ended)
{
	buf_release(&ended->frame.label);
	free(ended);
}

static void add_rows_that_are_due(struct frames_run *frames, size_t may_wait)
{
	while (frames->waiting.count && (frames->waiting.count > may_wait ||
					 (u64)frames->waiting.items[0].key <= frames->next_index)) {
		struct ended_frame *ended = heap_pop(&frames->waiting);

		frames->next_index = max(frames->next_index, ended->frame.index + 1);
		if (ended->selected)
			add_row(frames, ended);
		ended_frame_free(ended);
	}
}

static int frames_start(struct view_run *run)
{
	frame_meter_observe(&container_of(run, struct frames_run, run)->meter, run->observer.model);
	return 0;
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct frames_run *frames = view_state(self, struct frames_run);
	const struct selection *selection = frames->run.selection;
	struct ended_frame *ended = xnew(struct ended_frame);

	ended->frame = (struct frame){ .index = frame->index,
				       .thread = frame->thread,
				       .start_ns = frame->start_ns,
				       .end_ns = frame->end_ns };
	buf_put_text(&ended->frame.label, buf_text(&frame->label));
	ended->selected = selection_has_frame(selection, frame) &&
			  selection_has_name(selection, buf_text(&frame->label));
	if (ended->selected) {
		const struct span *span = frame_meter_read(&frames->meter, frame);

		ended->times = span->times;
		ended->costs = span->costs;
	}
	/* The last mark or vblank always begins a frame that does not end. */
	frames->unfinished += frame->span && frame->end_ns == TIME_UNKNOWN;
	heap_push(&frames->waiting, (s64)frame->index, 0, ended);
	add_rows_that_are_due(frames, WAITING_MAX);
}

static void summarise(struct frames_run *frames, struct cell slowest)
{
	static const char *const sources[] = { NULL, "marks", "blocks", "vblanks" };
	static const struct column figures[] = {
		{ "count", "frames", COLUMN_COUNT },
		{ "p50_ns", "p50", COLUMN_DURATION },
		{ "p95_ns", "p95", COLUMN_DURATION },
		{ "p99_ns", "p99", COLUMN_DURATION },
		{ "max_ns", "max", COLUMN_DURATION },
		{ "slowest", "slowest frames", COLUMN_NUMBERS },
		{ "incomplete", NULL, COLUMN_COUNT },
		{ "source", NULL, COLUMN_TEXT },
	};
	struct distribution *durations = &frames->durations;
	struct cell cells[] = {
		cell_int((s64)durations->count),
		cell_int(distribution_percentile(durations, 50)),
		cell_int(distribution_percentile(durations, 95)),
		cell_int(distribution_percentile(durations, 99)),
		cell_int(distribution_percentile(durations, 100)),
		slowest,
		cell_int((s64)frames->unfinished),
		cell_text(text_of(sources[model_frame_source(frames->run.observer.model)])),
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_summary(frames->run.table, &figures[i], cells[i]);
}

static int frames_finish(struct view_run *run)
{
	struct frames_run *frames = container_of(run, struct frames_run, run);
	s64 indexes[SLOWEST_COUNT];

	add_rows_that_are_due(frames, 0);
	for (size_t i = 0; i < SLOWEST_COUNT; i++)
		indexes[i] = frames->slowest.items[i].id;
	summarise(frames, cell_numbers(indexes, min(frames->slowest.count, SLOWEST_COUNT)));
	if (model_frame_source(run->observer.model) == FRAMES_VBLANKS)
		table_note(run->table,
			   "the capture has no frames, so these are the times between vblanks");
	if (frames->unfinished)
		table_note(run->table, "frames left out for want of a beginning or an end: %llu",
			   frames->unfinished);
	return 0;
}

static void frames_release(struct view_run *run)
{
	struct frames_run *frames = container_of(run, struct frames_run, run);

	vec_for_each(item, &frames->waiting)
		ended_frame_free(item->value);
	vec_release(&frames->waiting);
	frame_meter_release(&frames->meter);
	distribution_release(&frames->durations);
}

static bool has_frames(const struct trace *trace)
{
	return trace_has(trace, EVENT_FRAME) || trace_has(trace, EVENT_VBLANK) ||
	       trace_span_count(trace, strtab_find(&trace->strings, text_of(FRAME_NAME)));
}

static const struct view frames_view = {
	.name = "frames",
	.summary = "each frame in order, or with --sort duration the slowest first",
	.columns = columns,
	.state_size = sizeof(struct frames_run),
	.observer = { .frame_end = on_frame_end },
	.has_data = has_frames,
	.empty =
		"there are no frames: mark them with TRACEMARK_FRAME(), or name a block with --frame-block",
	.start = frames_start,
	.finish = frames_finish,
	.release = frames_release,
};
REGISTER(views, frames_view);
