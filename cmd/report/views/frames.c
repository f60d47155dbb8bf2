// SPDX-License-Identifier: MIT
#include "analyze/stats/top_n.h"
#include "base/alloc.h"
#include "base/heap.h"
#include "model/frame_meter.h"
#include "report/views/frame_figures.h"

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
	heap_t waiting; /* struct ended_frame, by serial */
	u64 next_serial;
	u64 unfinished;
	bool any_ended;
	struct frame_figures figures;
	struct slowest slowest;
	str_id first_set; /* of the frames that are listed */
	u64 first_loop;
	bool has_many_sets, has_many_loops;
};

static const struct column columns[] = {
	{ "index", "frame", COLUMN_ID },
	{ "set", "set", COLUMN_TEXT },
	{ "start_ns", "start", COLUMN_TIME, 4 },
	{ "duration_ns", "duration", COLUMN_DURATION },
	{ "late_ns", "late", COLUMN_DURATION, 1 },
	{ "latency_ns", "latency", COLUMN_DURATION },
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
		cell_name(trace, frame->set),
		cell_int(frame->start_ns),
		cell_int(duration_ns),
		cell_int_if(frames_can_be_late(&frames->run), frame_lateness(frame)),
		cell_int(frame->latency_ns),
		STATE_CELLS(trace, frame->thread ? &ended->times : NULL),
		cell_costs(&ended->costs),
		THREAD_CELLS(trace, frame->thread),
		cell_buf(&frame->label),
		cell_bar((double)duration_ns),
	};

	table_row(frames->run.table, cells);
	slowest_add(&frames->slowest,
		    (struct occurrence){ frame->start_ns, duration_ns, (s64)frame->index });
	if (!frames->figures.durations.count) {
		frames->first_set = frame->set;
		frames->first_loop = frame->loop;
	}
	frames->has_many_sets |= frame->set != frames->first_set;
	frames->has_many_loops |= frame->loop != frames->first_loop;
	frame_figures_add(&frames->figures, frame);
}

static void ended_frame_free(struct ended_frame *ended)
{
	buf_release(&ended->frame.label);
	free(ended);
}

static void add_rows_that_are_due(struct frames_run *frames, size_t may_wait)
{
	while (frames->waiting.count &&
	       (frames->waiting.count > may_wait ||
		(u64)frames->waiting.items[0].key <= frames->next_serial)) {
		struct ended_frame *ended = heap_pop(&frames->waiting);

		frames->next_serial = max(frames->next_serial, ended->frame.serial + 1);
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
	struct ended_frame *ended = xnew(struct ended_frame);

	ended->frame = *frame;
	ended->frame.span = NULL;
	ended->frame.label = (struct buf){ 0 };
	buf_put_text(&ended->frame.label, buf_text(&frame->label));
	ended->selected = frame_is_listed(&frames->run, frame);
	if (ended->selected) {
		const struct span *span = frame_meter_read(&frames->meter, frame);

		ended->times = span->times;
		ended->costs = span->costs;
	}
	/* The last mark or vblank always begins a frame that does not end. */
	frames->unfinished += frame->span && frame->end_ns == TIME_UNKNOWN;
	frames->any_ended |= frame->end_ns != TIME_UNKNOWN;
	heap_push(&frames->waiting, (s64)frame->serial, 0, ended);
	add_rows_that_are_due(frames, WAITING_MAX);
}

static void summarise(struct frames_run *frames, struct cell slowest)
{
	static const char *const sources[] = {
		[FRAMES_MARKS] = "marks",     [FRAMES_BLOCKS] = "blocks",
		[FRAMES_VBLANKS] = "vblanks", [FRAMES_BETWEEN] = "between",
		[FRAMES_WAKEUPS] = "wakeups",
	};
	static const struct column figures[] = {
		FRAME_FIGURE_COLUMNS,
		{ "slowest", "slowest frames", COLUMN_NUMBERS },
		{ "incomplete", NULL, COLUMN_COUNT },
		{ "source", NULL, COLUMN_TEXT },
	};
	struct cell cells[] = {
		FRAME_FIGURE_CELLS(&frames->run, &frames->figures),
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
	/* An index alone does not say which frame is meant where there are several sets. */
	summarise(frames, cell_numbers(indexes, frames->has_many_sets ?
							0 :
							min(frames->slowest.count, SLOWEST_COUNT)));
	frames_add_notes(run, frames->any_ended);
	if (frames->has_many_loops)
		table_note(
			run->table,
			"these figures mix the frames of several %s; --group-by thread tells them apart",
			frames->has_many_sets ? "sets" : "threads");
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
	frame_figures_release(&frames->figures);
}

static const struct view *frames_variant(const struct view_options *options)
{
	return options->group_by ? &frames_by_thread_view : NULL;
}

static const struct view frames_view = {
	.name = "frames",
	.summary = "each frame in order, or with --sort duration the slowest first",
	.columns = columns,
	.state_size = sizeof(struct frames_run),
	.observer = { .frame_end = on_frame_end },
	.variant = frames_variant,
	.has_data = trace_has_frames,
	.empty = NO_FRAMES_TEXT,
	.start = frames_start,
	.finish = frames_finish,
	.release = frames_release,
};
REGISTER(views, frames_view);
