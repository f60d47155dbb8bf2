// SPDX-License-Identifier: MIT
/* One run's costs by line for some of its blocks, each with the blocks inside it. */
#include "report/diff/block_lines.h"

#include "base/alloc.h"

/* Where frames are not blocks of one name, a thread's costs wait until its frame has ended. */
struct open_frames {
	u32 count;
	struct line_set lines;
};

struct block_lines_run {
	struct view_run run;
	struct line_set *frames; /* NULL unless they are wanted as a block */
	struct map open_frames; /* by thread index */
	u32 sampled; /* a bit for each cost that is known by line, in any block */
};

static void add_to_block(struct view_run *run, str_id block, const struct cost_sample *sample)
{
	struct line_set *lines = map_get(run->context, block, 0);

	if (lines)
		line_set_add_costs(lines, run->trace, 0, sample);
}

static void on_cost_sample(struct observer *observer, const struct cost_sample *sample)
{
	struct block_lines_run *self = view_state(observer, struct block_lines_run);
	struct view_run *run = &self->run;
	struct open_frames *frames;

	self->sampled |= sample->costs->known;
	if (!selection_has_cost_sample(run->selection, sample))
		return;
	add_to_block(run, WHOLE_RUN, sample);
	if (!sample->span)
		return;
	for (const struct call_path *path = sample->span->path; path; path = path->parent)
		if (path->name && !path->recursive)
			add_to_block(run, path->name, sample);
	frames = map_get(&self->open_frames, sample->thread->index, 0);
	if (frames && frames->count)
		line_set_add_costs(&frames->lines, run->trace, 0, sample);
}

/* A profile's blocks are its functions. */
static void on_profile_event(struct observer *observer, const struct event *event)
{
	struct view_run *run = container_of(observer, struct view_run, observer);
	struct cost_sample line = { .ts = TIME_UNKNOWN, .costs = event->costs };

	if (event->kind != EVENT_PROFILE_LINE || !event->name || !event->site)
		return;
	line.stack = trace_intern_stack(run->trace, &event->site, 1);
	add_to_block(run, event->name, &line);
}

static struct open_frames *frames_around(struct block_lines_run *self, const struct frame *frame)
{
	if (!self->frames || !frame->thread ||
	    (frame->span && (frame->span->flags & SPAN_OVERLAPS)))
		return NULL;
	return map_get_or_new(&self->open_frames, frame->thread->index, 0,
			      sizeof(struct open_frames));
}

static void on_frame_begin(struct observer *observer, const struct frame *frame)
{
	struct open_frames *frames =
		frames_around(view_state(observer, struct block_lines_run), frame);

	if (frames)
		frames->count++;
}

static void on_frame_end(struct observer *observer, const struct frame *frame)
{
	struct block_lines_run *self = view_state(observer, struct block_lines_run);
	struct open_frames *frames = frames_around(self, frame);

	if (!frames)
		return;
	frames->count -= frames->count > 0;
	if (selection_has_frame(self->run.selection, frame))
		line_set_merge(self->frames, &frames->lines);
	line_set_clear(&frames->lines);
}

static int block_lines_start(struct view_run *run)
{
	str_id name = trace_intern(run->trace, text_of(FRAME_NAME));

	if (trace_has(run->trace, EVENT_PROFILE_SELF))
		run->observer.event = on_profile_event;
	if (!trace_span_count(run->trace, name))
		container_of(run, struct block_lines_run, run)->frames =
			map_get(run->context, name, 0);
	return 0;
}

/* A block without a sample of a cost has none of it, which is a base to grow from. */
static int block_lines_finish(struct view_run *run)
{
	map_for_each(slot, (struct map *)run->context) {
		struct line_set *lines = slot->value;

		lines->all.costs.known = container_of(run, struct block_lines_run, run)->sampled;
		line_set_finish(lines, run->trace);
	}
	return 0;
}

static void open_frames_free(void *frames)
{
	line_set_release(&((struct open_frames *)frames)->lines);
	free(frames);
}

static void block_lines_run_release(struct view_run *run)
{
	map_release(&container_of(run, struct block_lines_run, run)->open_frames, open_frames_free);
}

struct line_set *block_lines_of(struct map *blocks, str_id block)
{
	return map_get_or_new(blocks, block, 0, sizeof(struct line_set));
}

int block_lines_collect(struct map *blocks, const struct report *report, struct error *err)
{
	static const struct view collector = {
		.state_size = sizeof(struct block_lines_run),
		.observer = { .cost_sample = on_cost_sample,
			      .frame_begin = on_frame_begin,
			      .frame_end = on_frame_end },
		.start = block_lines_start,
		.finish = block_lines_finish,
		.release = block_lines_run_release,
	};
	struct report_item item = { .view = &collector, .context = blocks };

	return blocks->count ? report_run(report, &item, 1, err) : 0;
}

static void lines_free(void *lines)
{
	line_set_release(lines);
	free(lines);
}

void block_lines_release(struct map *blocks)
{
	map_release(blocks, lines_free);
}
