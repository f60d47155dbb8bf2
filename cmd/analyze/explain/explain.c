// SPDX-License-Identifier: MIT
/*
 * The later passes of explain. A slow frame can be compared only once all typical frames are
 * added up. If the slow are few, they are held until then; else they get a pass of their own, in
 * which each is concluded soon after its end, and forgotten.
 */
#include "analyze/explain/compare.h"
#include "analyze/explain/groups.h"
#include "analyze/explain/notes.h"
#include "analyze/explain/outliers.h"
#include "base/alloc.h"
#include "base/heap.h"

/* How many slow frames may wait for the typical. */
#define HELD_FRAMES_MAX 1024
/* Those that have ended are concluded after so many more have begun, or so much more history. */
#define BATCH_FRAMES 256
#define BATCH_COST_SAMPLES 50000
#define BATCH_BYTES (HISTORY_BYTES_MAX / 16)

struct pending_frame {
	struct chosen_frame chosen;
	char *label;
	struct frame_totals totals;
};

struct typical_frames {
	struct frame_totals totals;
	const struct loop *loop;
	str_id set;
	size_t described; /* 1 + its index in explanation.typical, or 0 */
};

struct analysis {
	struct explanation *out;
	struct outliers outliers;
	struct kernel_reasons reasons;
	struct map typical; /* struct typical_frames, by the loop's index */
	struct groups groups;
	bool has_typical, has_slow;
	bool overflowed;
};

struct explain_pass {
	struct sink sink;
	struct analysis *analysis;
	struct model *model;
	struct windows windows;
	struct history history;
	bool takes_typical, takes_slow;
	s64 next_frame_ns;
	heap_t open; /* struct pending_frame, by its end */
	size_t batch_frames, batch_bytes; /* the next batch is due at either of these */
};

static struct typical_frames *typical_of(struct analysis *analysis, const struct loop *loop)
{
	struct typical_frames *typical =
		map_get_or_new(&analysis->typical, loop->index, 0, sizeof(*typical));

	typical->loop = loop;
	return typical;
}

static struct slow_frame slow_frame_of(const struct chosen_frame *chosen)
{
	const struct frame_extent *extent = &chosen->extent;

	return (struct slow_frame){ .name = extent->name,
				    .thread = extent->thread,
				    .start_ns = extent->start_ns,
				    .duration_ns = extent_duration(extent),
				    .median_ns = extent->loop->median_ns,
				    .late_ns = extent->late_ns,
				    .served_ns = extent->route.served_ns,
				    .loop = extent->loop->index,
				    .ordinal = extent->ordinal,
				    .is_trigger = chosen->is_trigger };
}

static bool is_to_be_described(const struct analysis *analysis, const struct loop *loop)
{
	return analysis->outliers.options->frame < 0 && loop_median_is_slow(loop);
}

static void take_typical(struct explain_pass *pass, const struct chosen_frame *chosen)
{
	const struct frame_extent *extent = &chosen->extent;
	struct typical_frames *typical = typical_of(pass->analysis, extent->loop);
	struct slow_frame frame = slow_frame_of(chosen);

	if (pass->analysis->outliers.options->members_max)
		vec_push(&pass->analysis->out->typical_members, frame_member_of(&frame));
	typical->set = extent->name.set;
	typical->totals.keeps_waits = is_to_be_described(pass->analysis, extent->loop);
	if (typical->totals.keeps_waits)
		history_want(&pass->history, extent->start_ns, extent->end_ns);
	windows_add(&pass->windows, extent, &typical->totals);
	frame_totals_add_route(&typical->totals, extent);
}

static void count_as_typical(struct analysis *analysis, const struct chosen_frame *chosen)
{
	size_t described = typical_of(analysis, chosen->extent.loop)->described;
	struct slow_frame frame = slow_frame_of(chosen);

	groups_add_typical(&analysis->groups, &frame,
			   described ? &analysis->out->typical.items[described - 1] : &frame,
			   chosen->extent.loop->slow_ns);
}

static void take_slow(struct explain_pass *pass, const struct chosen_frame *chosen)
{
	const struct frame_extent *extent = &chosen->extent;
	struct pending_frame *frame;

	if (chosen->is_slow_as_typical)
		count_as_typical(pass->analysis, chosen);
	if (!chosen->needs_causes)
		return;
	frame = xnew(struct pending_frame);
	frame->chosen = *chosen;
	frame->label = chosen->label.len ? xmemdup(chosen->label.ptr, chosen->label.len) : NULL;
	frame->totals.keeps_waits = true;
	windows_add(&pass->windows, extent, &frame->totals);
	history_want(&pass->history, extent->start_ns, extent->end_ns);
	heap_push(&pass->open, extent->end_ns, (s64)extent->serial, frame);
}

static int take_frames_until(struct explain_pass *pass, s64 ns)
{
	struct outliers *outliers = &pass->analysis->outliers;
	struct chosen_frame chosen;
	int ret = 0;

	while (!ret && outliers_peek(outliers, &chosen) && chosen.extent.start_ns <= ns) {
		if (chosen.extent.is_sample && pass->takes_typical)
			take_typical(pass, &chosen);
		else if (!chosen.extent.is_sample && pass->takes_slow)
			take_slow(pass, &chosen);
		ret = sorter_advance(outliers->frames);
	}
	pass->next_frame_ns = sorter_key(outliers->frames).ts;
	return ret;
}

static void conclude(struct explain_pass *pass, struct pending_frame *open)
{
	const struct frame_extent *extent = &open->chosen.extent;
	struct slow_frame frame = slow_frame_of(&open->chosen);
	struct analysis *analysis = pass->analysis;
	struct frame_listener *listener = analysis->outliers.options->listener;

	frame.label = open->label;
	open->label = NULL;
	frame_totals_add_route(&open->totals, extent);
	frame_compare(&frame, &pass->history, &open->totals,
		      &typical_of(analysis, extent->loop)->totals);
	vec_for_each(cause, &frame.causes)
		if (cause->reason == REASON_QUEUED)
			cause->ahead = extent->route.ahead;
	if (listener && open->chosen.is_slow)
		listener->slow_frame(listener, &frame);
	if (open->chosen.is_slow && !open->chosen.is_slow_as_typical)
		groups_add(&analysis->groups, &frame);
	if (open->chosen.is_listed)
		vec_push(&analysis->out->frames, frame);
	else
		slow_frame_release(&frame);
}

/* One request that hangs must not leave the others without a history. */
static void forget_history(struct explain_pass *pass, s64 now_ns)
{
	struct history *history = &pass->history;
	s64 oldest_ns = now_ns;

	vec_for_each(item, &pass->open)
		oldest_ns = min(oldest_ns,
				((struct pending_frame *)item->value)->chosen.extent.start_ns);
	history_forget(history, oldest_ns);
	while (history->bytes >= HISTORY_BYTES_MAX - BATCH_BYTES && oldest_ns < now_ns) {
		oldest_ns += (now_ns - oldest_ns + 1) / 2;
		history_forget(history, oldest_ns);
		history->overflowed = true;
	}
}

/* Frees the frames that have ended by then, which are concluded unless the pass has given up. */
static void close_frames(struct explain_pass *pass, s64 ns)
{
	VEC(struct pending_frame *) ended = { 0 };

	spin_tracker_flush(&pass->history.spin_tracker, ns);
	while (pass->open.count && pass->open.items[0].key <= ns) {
		struct pending_frame *frame = heap_pop(&pass->open);

		if (pass->takes_slow)
			conclude(pass, frame);
		frame_totals_release(&frame->totals);
		frame->totals.is_done = true;
		vec_push(&ended, frame);
	}
	windows_drop_done(&pass->windows);
	vec_for_each(frame, &ended) {
		free((*frame)->label);
		free(*frame);
	}
	vec_release(&ended);
	forget_history(pass, ns);
}

static void give_up_slow(struct explain_pass *pass)
{
	pass->takes_slow = false;
	close_frames(pass, S64_MAX);
	pass->history.overflowed = false;
}

/* A frame that ends now may have more events at this very time. */
static void conclude_batch(struct explain_pass *pass)
{
	size_t fixed_cost = pass->open.count + model_thread_count(pass->model);

	model_account_running(pass->model);
	close_frames(pass, model_now(pass->model) - 1);
	pass->batch_frames = pass->open.count + max((size_t)BATCH_FRAMES, fixed_cost / 4);
	pass->batch_bytes = pass->history.bytes + BATCH_BYTES;
}

/* With the history full, any frame that has ended may make room. */
static bool is_batch_due(const struct explain_pass *pass)
{
	if (!pass->open.count || pass->open.items[0].key >= model_now(pass->model))
		return false;
	return pass->open.count >= pass->batch_frames ||
	       pass->windows.cost_samples >= BATCH_COST_SAMPLES ||
	       pass->history.bytes >=
		       min(pass->batch_bytes, (size_t)HISTORY_BYTES_MAX - BATCH_BYTES);
}

static int pass_put(struct sink *sink, const struct event *event)
{
	struct explain_pass *pass = container_of(sink, struct explain_pass, sink);

	if (unlikely(event->ts >= pass->next_frame_ns) && event_has_time(event)) {
		int ret = take_frames_until(pass, event->ts);

		if (ret < 0)
			return ret;
	}
	if (!pass->takes_typical && unlikely(is_batch_due(pass)))
		conclude_batch(pass);
	else if (unlikely(pass->history.overflowed) && pass->takes_typical && pass->takes_slow)
		give_up_slow(pass);
	return sink_put(model_sink(pass->model), event);
}

static void describe_typical(struct explain_pass *pass, const struct loop *loop)
{
	struct analysis *analysis = pass->analysis;
	struct typical_frames *typical = map_get(&analysis->typical, loop->index, 0);
	struct slow_frame frame;

	if (!typical || !typical->totals.keeps_waits)
		return;
	frame = typical_frame_describe(&pass->history, &typical->totals);
	frame.name.set = typical->set;
	frame.median_ns = loop->median_ns;
	vec_push(&analysis->out->typical, frame);
	typical->described = analysis->out->typical.count;
}

static void finish_pass(struct explain_pass *pass)
{
	struct analysis *analysis = pass->analysis;

	spin_tracker_flush(&pass->history.spin_tracker, S64_MAX);
	if (pass->takes_typical) {
		describe_typical(pass, &analysis->outliers.pool);
		vec_for_each(loop, &analysis->outliers.loops)
			describe_typical(pass, *loop);
	}
	analysis->has_typical = true;
	analysis->has_slow = pass->takes_slow;
	analysis->overflowed |= pass->history.overflowed;
}

static bool can_hold_slow(const struct analysis *analysis)
{
	vec_for_each(loop, &analysis->outliers.loops)
		if (loop_median_is_slow(loop_judge(*loop)))
			return false;
	return analysis->outliers.explained_count <= HELD_FRAMES_MAX;
}

static int run_pass(struct capture *capture, struct analysis *analysis, struct error *err)
{
	struct explain_pass pass = {
		.sink.put = pass_put,
		.analysis = analysis,
		.model = model_new(analysis->out->trace, &analysis->outliers.options->model, err),
		.takes_typical = !analysis->has_typical,
		.takes_slow = analysis->has_typical || can_hold_slow(analysis),
		.next_frame_ns = S64_MIN,
	};
	int ret = sorter_rewind(analysis->outliers.frames);

	windows_observe(&pass.windows, pass.model, &analysis->reasons);
	history_observe(&pass.history, pass.model, &analysis->reasons);
	ret = ret ?: capture_replay(capture, 0, &pass.sink);
	ret = ret ?: take_frames_until(&pass, S64_MAX);
	ret = ret ?: model_finish(pass.model);
	pass.takes_slow &= !ret;
	finish_pass(&pass);
	close_frames(&pass, S64_MAX);
	vec_release(&pass.open);
	history_release(&pass.history);
	windows_release(&pass.windows);
	model_free(pass.model);
	return ret;
}

static int listed_first(const void *a, const void *b)
{
	const struct slow_frame *x = a, *y = b;

	return compare(y->is_trigger, x->is_trigger)	       ?:
		       compare(y->duration_ns, x->duration_ns) ?:
		       compare(x->name.index, y->name.index)   ?:
								 compare(x->start_ns, y->start_ns);
}

static void free_typical(void *value)
{
	frame_totals_release(&((struct typical_frames *)value)->totals);
	free(value);
}

static int analyze_frames(struct capture *capture, struct analysis *analysis, struct error *err)
{
	const struct explain_options *options = analysis->outliers.options;
	struct explanation *out = analysis->out;
	int ret = 0;

	groups_init(&analysis->groups, out->trace, options->members_max);
	while (!ret && !analysis->has_slow)
		ret = run_pass(capture, analysis, err);
	groups_finish(&analysis->groups, options->wants_groups ? out : NULL);
	vec_sort(&out->frames, listed_first);
	if (analysis->overflowed)
		vec_push(
			&out->notes,
			"too much happened during one of these frames to follow every wait to its source");
	kernel_reasons_release(&analysis->reasons);
	map_release(&analysis->typical, free_typical);
	return ret;
}

int explain(struct capture *capture, const struct explain_options *options, struct explanation *out,
	    struct error *err)
{
	struct analysis analysis = { .out = out, .reasons.trace = capture_trace(capture) };
	int ret;

	*out = (struct explanation){ .trace = capture_trace(capture),
				     .noun = frames_noun(&options->model) };
	out->noun_is_block =
		out->noun == options->model.frame_block && strcmp(out->noun, "frame") != 0;
	ret = outliers_find(capture, options, out, &analysis.outliers, err);
	if (!ret && (analysis.outliers.explained_count || out->outlier_count))
		ret = analyze_frames(capture, &analysis, err);
	if (!ret && out->frame_count)
		explanation_add_notes(out);
	outliers_release(&analysis.outliers);
	return ret;
}

int explain_capture(struct capture *capture, struct explain_options *wanted,
		    struct explanation *explanation, struct error *err)
{
	int ret = explain(capture, wanted, explanation, err);

	if (ret < 0 || explanation->frame_count || frames_option(&wanted->model))
		return ret;
	wanted->model.frame_block = trace_meta(explanation->trace, META_TRIGGER_BLOCK);
	if (!wanted->model.frame_block)
		return 0;
	explanation_release(explanation);
	return explain(capture, wanted, explanation, err);
}
