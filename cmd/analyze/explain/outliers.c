// SPDX-License-Identifier: MIT
/*
 * What is slow is known only at the end. Until then a loop keeps the frames that come anywhere
 * near it, going by those so far; if that turns out to have missed one, the search is repeated.
 * The first search shares the scan's pass, and is dropped if hindsight would have changed it.
 */
#include "analyze/explain/outliers.h"

#include "base/alloc.h"
#include "base/heap.h"

/* From this many frames on, a loop takes stock each time that their number has doubled. */
#define FLOOR_MIN_FRAMES 4096

struct search {
	struct observer observer;
	struct outliers *outliers;
	struct explanation *explanation;
	struct queues queues;
	bool is_repeat;
	u64 serial;
	struct trace_trigger trigger;
	bool has_trigger_thread; /* the frame that was taken for the trigger is of that thread */
	struct loop *trigger_loop;
	struct buf record;
	bool is_scan;
	struct map loops_seen; /* in a scan: threads, by their index and the loop of their blocks */
};

static size_t record_size(bool has_route)
{
	return has_route ? sizeof(struct frame_extent) : offsetof(struct frame_extent, route);
}

/* The sorter takes events, so a frame travels as the text of one, with its label at the end. */
static int keep(struct sorter *sorter, struct buf *record, const struct frame_extent *frame,
		struct text label)
{
	struct event event = { .ts = frame->start_ns, .kind = EVENT_MESSAGE };

	event.span.id = frame->route.served_ns > frame->start_ns;
	record->len = 0;
	buf_put(record, frame, record_size(event.span.id));
	buf_put_text(record, label);
	event.text = buf_text(record);
	return sorter_add(sorter, &event);
}

static bool is_among_slowest(const struct outliers *outliers, const struct frame_extent *frame)
{
	return extent_duration(frame) > outliers->top_ns ||
	       (extent_duration(frame) == outliers->top_ns &&
		frame->name.index <= outliers->top_index);
}

static void judge(const struct outliers *outliers, struct chosen_frame *frame)
{
	const struct explain_options *options = outliers->options;
	const struct frame_extent *extent = &frame->extent;
	const struct loop *loop = extent->loop;

	frame->is_slow = extent->is_shown && extent_duration(extent) > loop->slow_ns;
	frame->is_slow_as_typical =
		frame->is_slow && loop_median_is_slow(loop) && loop_is_near_median(loop, extent);
	frame->is_trigger = extent->is_shown && extent->serial == outliers->trigger_serial;
	if (options->frame >= 0)
		frame->is_listed = extent->name.index == (u64)options->frame;
	else
		frame->is_listed =
			frame->is_trigger || (frame->is_slow && is_among_slowest(outliers, extent));
	frame->needs_causes = frame->is_listed || (options->wants_groups && frame->is_slow &&
						   !frame->is_slow_as_typical);
}

bool outliers_peek(const struct outliers *outliers, struct chosen_frame *out)
{
	const struct event *event = sorter_peek(outliers->frames);
	size_t size;

	if (!event)
		return false;
	size = record_size(event->span.id);
	*out = (struct chosen_frame){
		.extent.route = { event->ts, event->ts, event->ts },
		.label = { event->text.ptr + size, event->text.len - size },
	};
	memcpy(&out->extent, event->text.ptr, size);
	if (out->extent.is_sample)
		return true;
	out->extent.loop = loop_judge(out->extent.loop);
	judge(outliers, out);
	return true;
}

static enum loop_kind loop_kind_of(const struct frame *frame)
{
	if (frame->set)
		return LOOPS_BY_SET;
	return frame->span ? LOOPS_BY_PROCESS : LOOPS_BY_THREAD;
}

static struct loop *loop_of(struct search *search, const struct frame *frame)
{
	struct outliers *outliers = search->outliers;
	struct loop *loop = map_get_or_new(&outliers->loops_by_key, frame->loop, 0, sizeof(*loop));

	if (loop->durations.count)
		return loop;
	vec_push(&outliers->loops, loop);
	loop->index = (u32)outliers->loops.count;
	loop->durations.kept_by_all = &outliers->durations_kept;
	loop->floor_ns = loop->dropped_ns = -1;
	/* A server may fork for each request. */
	loop->pool = frame->span ? &outliers->pool : NULL;
	search->explanation->loop_kind = max(search->explanation->loop_kind, loop_kind_of(frame));
	return loop;
}

static void count_frame(struct outliers *outliers, const struct frame_extent *frame)
{
	struct loop *loop = frame->loop;
	u64 count;

	distribution_add(&outliers->durations, extent_duration(frame));
	loop_add(loop, frame);
	count = loop->durations.count;
	if (count < FLOOR_MIN_FRAMES || (count & (count - 1)))
		return;
	loop_update(loop, outliers->options);
	if (outliers->options->over_ns)
		loop->floor_ns = loop->slow_ns;
	else
		loop->floor_ns = min(loop->slow_ns, loop->median_ns / 2 + loop->slow_ns / 2);
}

/* The trigger may be a block of another thread, during the frame. */
static bool take_as_trigger(struct search *search, const struct frame_extent *frame)
{
	if (search->trigger.ns <= frame->start_ns || search->trigger.ns > frame->end_ns ||
	    search->has_trigger_thread)
		return false;
	search->has_trigger_thread = frame->thread->tid == search->trigger.tid;
	search->outliers->trigger_serial = frame->serial;
	search->trigger_loop = frame->loop;
	return true;
}

static void consider(struct search *search, const struct frame_extent *frame, struct text label)
{
	bool is_asked_for = (s64)frame->name.index == search->outliers->options->frame;
	struct loop *loop = frame->loop;
	int ret;

	loop->is_needed |= is_asked_for;
	if (!take_as_trigger(search, frame) && !is_asked_for &&
	    extent_duration(frame) <= loop->floor_ns) {
		loop->dropped_ns = max(loop->dropped_ns, extent_duration(frame));
		return;
	}
	ret = keep(search->outliers->frames, &search->record, frame, label);
	if (ret < 0)
		model_fail(search->observer.model, ret);
}

static void count_shown(struct explanation *explanation, const struct frame_extent *frame)
{
	explanation->frame_count++;
	explanation->max_ns = max(explanation->max_ns, extent_duration(frame));
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct search *search = container_of(self, struct search, observer);
	const struct selection *selection = search->outliers->options->selection;
	const struct selection *shown = search->outliers->options->shown;
	struct frame_extent extent;

	if (!frame->thread)
		return;
	if (search->is_scan && frame->span)
		map_put(&search->loops_seen, frame->thread->index, frame->loop,
			(void *)frame->thread);
	extent = (struct frame_extent){
		frame_name_of(frame),
		(frame->span ? frame->span->end_thread : frame->thread)->task,
		frame->start_ns - frame->late_ns,
		frame->end_ns,
		frame_lateness(frame),
		.route = queues_route(&search->queues, frame)
	};
	if (frame->end_ns == TIME_UNKNOWN || (selection && !selection_has_frame(selection, frame)))
		return;
	extent.serial = search->serial++;
	extent.loop = loop_of(search, frame);
	extent.ordinal = extent.loop->seen_count++;
	extent.is_shown = !shown || selection_touches_frame(shown, frame);
	if (!search->is_repeat)
		count_frame(search->outliers, &extent);
	if (!search->is_repeat && extent.is_shown)
		count_shown(search->explanation, &extent);
	consider(search, &extent, buf_text(&frame->label));
}

static struct trace_trigger trigger_of(const struct trace *trace,
				       const struct explain_options *options)
{
	return options->frame < 0 ? trace_trigger(trace) : NO_TRIGGER;
}

static bool holds_in_hindsight(const struct search *search, const struct model *model)
{
	struct trace *trace = model_trace(model);
	struct trace_trigger trigger = trigger_of(trace, search->outliers->options);

	map_for_each(slot, &search->loops_seen)
		if (slot->b != frames_loop_of_blocks(trace, slot->value))
			return false;
	return frames_were_guessed_right(model) && !queues_may_form(model) &&
	       trigger.ns == search->trigger.ns && trigger.tid == search->trigger.tid;
}

/* Returns 0, -errno, or in a scan REPLAY_AGAIN. */
static int search_capture(struct capture *capture, struct outliers *outliers,
			  struct explanation *explanation, struct error *err)
{
	struct trace *trace = capture_trace(capture);
	struct model_options options = outliers->options->model;
	struct search search = { .observer.frame_end = on_frame_end,
				 .outliers = outliers,
				 .explanation = explanation,
				 .is_repeat = outliers->frames,
				 .trigger = trigger_of(trace, outliers->options),
				 .is_scan = !trace->summary.complete };
	struct model *model;
	int ret;

	options.guesses_frames = search.is_scan;
	model = model_new(trace, &options, err);
	sorter_free(outliers->frames);
	outliers->frames = sorter_new(err);
	queues_observe(&search.queues, model);
	model_observe(model, &search.observer);
	ret = model_run(model, capture, REPLAY_SINGLE_PASS);
	if (!ret && search.is_scan && !holds_in_hindsight(&search, model))
		ret = REPLAY_AGAIN;
	if (search.trigger_loop)
		search.trigger_loop->is_needed = true;
	queues_release(&search.queues);
	buf_release(&search.record);
	map_release(&search.loops_seen, NULL);
	model_free(model);
	return ret;
}

/* The sample of so small a loop has all its frames. */
static void fill_pool(struct outliers *outliers)
{
	vec_for_each(loop, &outliers->loops) {
		if (loop_judge(*loop) == *loop)
			continue;
		vec_for_each(frame, &(*loop)->sample)
			loop_add(&outliers->pool, frame);
		vec_release(&(*loop)->sample);
	}
	if (outliers->pool.durations.count)
		loop_update(&outliers->pool, outliers->options);
}

/* Returns whether every slow frame was kept. */
static bool settle_limits(struct outliers *outliers)
{
	bool has_all = true;

	fill_pool(outliers);
	vec_for_each(each, &outliers->loops) {
		struct loop *loop = *each, *judge = loop_judge(loop);

		loop_update(loop, outliers->options);
		has_all &= loop->dropped_ns <= judge->slow_ns;
		loop->floor_ns = judge->slow_ns;
		loop->seen_count = 0;
		judge->is_needed |= loop->is_needed || (outliers->options->frame < 0 &&
							loop->durations.max > judge->slow_ns);
	}
	return has_all;
}

/* Makes each loop's limit and its count of slow frames exact. */
static int count_over_limits(struct outliers *outliers)
{
	bool again = true;
	int ret = 0;

	while (again && !ret) {
		struct chosen_frame frame;

		outliers->pool.slow_count = 0;
		vec_for_each(loop, &outliers->loops)
			(*loop)->slow_count = 0;
		for (ret = sorter_rewind(outliers->frames); !ret && outliers_peek(outliers, &frame);
		     ret = sorter_advance(outliers->frames))
			if (!frame.extent.is_sample)
				loop_count(frame.extent.loop, &frame.extent);
		again = loop_narrow_limit(&outliers->pool, outliers->options);
		vec_for_each(loop, &outliers->loops)
			again |= loop_narrow_limit(*loop, outliers->options);
	}
	return ret;
}

static int keep_typical(struct outliers *outliers, struct loop *loop)
{
	struct buf record = { 0 };
	int ret = 0;

	vec_for_each(frame, &loop->sample) {
		frame->is_sample = true;
		frame->loop = loop;
		if (!ret && loop->is_needed && loop_is_typical(loop, frame))
			ret = keep(outliers->frames, &record, frame, text_of(""));
	}
	buf_release(&record);
	return ret;
}

static int count_slow(struct outliers *outliers, struct explanation *explanation)
{
	size_t top = outliers->options->top;
	int ret = sorter_rewind(outliers->frames);
	struct chosen_frame frame;
	heap_t slowest = { 0 };

	outliers->top_ns = S64_MAX;
	for (; !ret && outliers_peek(outliers, &frame); ret = sorter_advance(outliers->frames)) {
		outliers->explained_count += frame.needs_causes;
		if (!frame.is_slow)
			continue;
		explanation->outlier_count++;
		explanation->far_outlier_count +=
			explanation->far_ns && extent_duration(&frame.extent) > explanation->far_ns;
		heap_push(&slowest, extent_duration(&frame.extent), -(s64)frame.extent.name.index,
			  NULL);
		if (slowest.count > top)
			heap_pop(&slowest);
	}
	if (slowest.count && outliers->options->frame < 0) {
		outliers->top_ns = slowest.items[0].key;
		outliers->top_index = (u64)-slowest.items[0].tie;
		outliers->explained_count += slowest.count;
	}
	if (explanation->far_outlier_count == explanation->outlier_count)
		explanation->far_outlier_count = 0;
	vec_release(&slowest);
	return ret;
}

static void summarize(struct outliers *outliers, struct explanation *explanation)
{
	const struct explain_options *options = outliers->options;
	struct loop *first = loop_judge(outliers->loops.items[0]);
	bool is_one_loop;

	explanation->loop_count = outliers->pool.durations.count > 0;
	vec_for_each(loop, &outliers->loops)
		explanation->loop_count += loop_judge(*loop) == *loop;
	is_one_loop = explanation->loop_count == 1;
	explanation->median_ns =
		is_one_loop ? first->median_ns : distribution_percentile(&outliers->durations, 50);
	explanation->limit_ns = options->over_ns;
	explanation->limit_percentile = options->over_percentile;
	if (is_one_loop && options->over_percentile > 0)
		explanation->limit_ns = first->slow_ns;
	if (is_one_loop && !options->over_ns && options->over_percentile <= 0) {
		explanation->far_ns = loop_far_limit(first);
		loop_note_quick_frames(first, explanation);
	}
	if (outliers->durations.count < ENOUGH_FRAMES)
		vec_push(&explanation->notes,
			 "there are too few to tell what is typical; record for longer");
}

static bool selects_threads(const struct selection *selection)
{
	return selection && (selection->thread || selection->process);
}

/* A thread's name may be learnt after its frames, and a cycle depends on what was recorded. */
static bool can_share_scan(const struct explain_options *options)
{
	return !options->model.frame_wakeups && !selects_threads(options->selection) &&
	       !selects_threads(options->shown);
}

static int search_first(struct capture *capture, const struct explain_options *options,
			struct explanation *explanation, struct outliers *out, struct error *err)
{
	const struct outliers fresh = { options, .trigger_serial = UINT64_MAX };
	const struct explanation empty = *explanation;
	int ret;

	*out = fresh;
	ret = can_share_scan(options) ? search_capture(capture, out, explanation, err) :
					REPLAY_AGAIN;
	if (ret != REPLAY_AGAIN)
		return ret;
	outliers_release(out);
	*out = fresh;
	*explanation = empty;
	return capture_scan(capture) ?: search_capture(capture, out, explanation, err);
}

int outliers_find(struct capture *capture, const struct explain_options *options,
		  struct explanation *explanation, struct outliers *out, struct error *err)
{
	int ret = search_first(capture, options, explanation, out, err);

	if (ret || !out->loops.count)
		return ret;
	if (!settle_limits(out))
		ret = search_capture(capture, out, explanation, err);
	ret = ret ?: keep_typical(out, &out->pool);
	vec_for_each(loop, &out->loops)
		ret = ret ?: keep_typical(out, *loop);
	ret = ret ?: count_over_limits(out);
	summarize(out, explanation);
	return ret ?: count_slow(out, explanation);
}

void outliers_release(struct outliers *outliers)
{
	vec_for_each(loop, &outliers->loops)
		loop_release(*loop);
	loop_release(&outliers->pool);
	distribution_release(&outliers->durations);
	map_release(&outliers->loops_by_key, free);
	vec_release(&outliers->loops);
	sorter_free(outliers->frames);
}
