// SPDX-License-Identifier: MIT
/*
 * Which functions account for a slower block. Each sample and wait is charged to one function, the
 * innermost of the program's own, and a function's time per span is tested like a block's mean.
 */
#include "analyze/stack_functions.h"
#include "base/alloc.h"
#include "report/diff/diff.h"

/* Stacks may be missing in one run, so the block's measured state must bear out this much. */
#define MEASURED_SHARE_MIN 0.5

/* A function's running time or its waits: in an open span, or in all spans of a block. */
struct charge {
	u32 function;
	bool is_wait;
	s64 ns;
	double squares; /* of its time in each span */
};

struct charge_run {
	struct view_run run;
	struct map *blocks; /* for each slower block's name, its charges */
	struct map open_spans; /* the charges of each, by serial */
	struct map open_frames; /* by thread index, a map by set of those that are no spans */
	struct map *ended_span; /* the charges of the last to end, or NULL: it may be a frame */
	struct map own_functions; /* by stack and kind */
};

/* Charges are a map by the function's name, which is all that two builds have in common. */
static struct charge *charge_of(const struct trace *trace, struct map *charges, struct charge like)
{
	struct charge *charge = map_get_or_new(charges, trace_site(trace, like.function).function,
					       like.is_wait, sizeof(*charge));

	charge->function = like.function;
	charge->is_wait = like.is_wait;
	return charge;
}

static void charges_free(void *charges)
{
	if (charges)
		map_release(charges, free);
	free(charges);
}

static void frames_free(void *by_set)
{
	map_release(by_set, charges_free);
	free(by_set);
}

static void add_charge(const struct trace *trace, struct map *charges, struct charge more)
{
	struct charge *sum = charge_of(trace, charges, more);

	sum->ns = add_saturating(sum->ns, more.ns);
	sum->squares += (double)more.ns * (double)more.ns;
}

static void add_charges(const struct trace *trace, struct map *sum, const struct map *more)
{
	map_for_each(slot, more)
		add_charge(trace, sum, *(const struct charge *)slot->value);
}

static struct map *charges_in(struct map *open, u64 key)
{
	return map_get_or_new(open, key, 0, sizeof(struct map));
}

static void charge_stack(struct charge_run *self, const struct thread *thread,
			 const struct span *span, u32 stack, struct charge charge)
{
	u32 *own = map_get_or_new(&self->own_functions, stack, charge.is_wait, sizeof(*own));
	struct map *frames = map_get(&self->open_frames, thread->index, 0);

	if (!*own)
		*own = site_function_or_object(self->run.trace,
					       stack_own_function(self->run.trace, stack,
								  charge.is_wait));
	charge.function = *own;
	if (span)
		add_charge(self->run.trace, charges_in(&self->open_spans, span->serial), charge);
	if (frames)
		map_for_each(slot, frames)
			add_charge(self->run.trace, slot->value, charge);
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	if (!sample->in_interrupt)
		charge_stack(view_state(self, struct charge_run), sample->thread, sample->span,
			     sample->stack, (struct charge){ .ns = sample->period_ns });
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct charge wait = { .is_wait = true, .ns = interval->end_ns - interval->start_ns };

	if (interval->stack && interval->state != STATE_RUNNABLE)
		charge_stack(view_state(self, struct charge_run), interval->thread, interval->span,
			     interval->stack, wait);
}

static void on_span_end(struct observer *observer, const struct span *span)
{
	struct charge_run *self = view_state(observer, struct charge_run);
	struct map *charges = map_remove(&self->open_spans, span->serial, 0);
	struct map *block = charges ? map_get(self->blocks, span->name, 0) : NULL;
	const struct span *part = block ? selection_part(self->run.selection, span) : NULL;

	if (part && !(part->flags & SPAN_INCOMPLETE))
		add_charges(self->run.trace, block, charges);
	if (charges && span->parent)
		add_charges(self->run.trace, charges_in(&self->open_spans, span->parent->serial),
			    charges);
	charges_free(self->ended_span);
	self->ended_span = charges;
}

static void on_frame_begin(struct observer *observer, const struct frame *frame)
{
	struct charge_run *self = view_state(observer, struct charge_run);

	if (frame->thread && !frame->span)
		charges_in(charges_in(&self->open_frames, frame->thread->index), frame->set);
}

static void on_frame_end(struct observer *observer, const struct frame *frame)
{
	struct charge_run *self = view_state(observer, struct charge_run);
	struct trace *trace = self->run.trace;
	str_id name = trace_intern(trace, text_of(FRAME_NAME));
	struct map *block = trace_span_count(trace, name) ? NULL : map_get(self->blocks, name, 0);
	struct map *charges = NULL;

	if (frame->span)
		charges = self->ended_span;
	else if (frame->thread)
		charges = map_remove(charges_in(&self->open_frames, frame->thread->index),
				     frame->set, 0);
	if (block && charges && selection_has_frame(self->run.selection, frame))
		add_charges(trace, block, charges);
	if (!frame->span)
		charges_free(charges);
}

static int charge_start(struct view_run *run)
{
	container_of(run, struct charge_run, run)->blocks = run->context;
	return 0;
}

static void charge_release(struct view_run *run)
{
	struct charge_run *self = container_of(run, struct charge_run, run);

	map_release(&self->open_spans, charges_free);
	map_release(&self->open_frames, frames_free);
	charges_free(self->ended_span);
	map_release(&self->own_functions, free);
}

static int collect(const struct diff *diff, const struct report *report, enum side side,
		   struct map *blocks, struct error *err)
{
	static const struct view collector = {
		.state_size = sizeof(struct charge_run),
		.observer = { .sample = on_sample,
			      .interval = on_interval,
			      .span_end = on_span_end,
			      .frame_begin = on_frame_begin,
			      .frame_end = on_frame_end,
			      .wants_reasons = true },
		.start = charge_start,
		.release = charge_release,
	};
	struct report_item item = { .view = &collector, .context = blocks };

	vec_for_each(change, &diff->changes)
		if (change->verdict == VERDICT_SLOWER)
			charges_in(blocks, change->blocks[side]->name);
	return blocks->count ? report_run(report, &item, 1, err) : 0;
}

/* Over all of the block's complete spans: those without the function count as 0. */
static struct moments moments_per_span(const struct charge *charge, const struct block_stats *block)
{
	double spans = (double)block->durations.count, sum = charge ? (double)charge->ns : 0;
	double deviations = charge ? charge->squares - sum * sum / spans : 0;

	return (struct moments){ spans, sum / spans, max(deviations, 0) };
}

static double mean_duration(const struct block_stats *block)
{
	return (double)block->complete_ns / (double)block->durations.count;
}

/* How long a span of the block was measured as waiting, or else as running. */
static double mean_in_state(const struct block_stats *block, bool is_wait)
{
	const struct times *times = &block->totals.times;
	double ns = is_wait ? (double)times->ns[STATE_BLOCKED] + (double)times->ns[STATE_GPU_WAIT] :
			      (double)times->ns[STATE_RUNNING];
	s64 total_ns = times_total(times);

	return total_ns ? mean_duration(block) * ns / (double)total_ns : 0;
}

/* Whether the runs can show that a function's time in the block grew by so much. */
static bool is_borne_out(const struct diff *diff, const struct block_change *change, bool is_wait,
			 double growth_ns)
{
	const struct trace *base = diff->runs[BASE].trace;
	double block_ns = mean_duration(change->blocks[NEW]) - mean_duration(change->blocks[BASE]);

	if (!diff->judges_time && is_wait)
		return false;
	if (!diff->judges_time)
		block_ns = diff_moments(diff, change, NEW)->running.mean -
			   diff_moments(diff, change, BASE)->running.mean;
	if (growth_ns < GROWTH_SHARE_MIN * block_ns || growth_ns < 1 ||
	    (!is_wait && !trace_has(base, EVENT_SAMPLE)))
		return false;
	if (trace_has(base, EVENT_SWITCH) && trace_has(diff->trace, EVENT_SWITCH))
		block_ns = mean_in_state(change->blocks[NEW], is_wait) -
			   mean_in_state(change->blocks[BASE], is_wait);
	else if (is_wait)
		return false;
	return block_ns >= MEASURED_SHARE_MIN * growth_ns;
}

static int most_growth_first(const void *left, const void *right)
{
	const struct function_growth *a = left, *b = right;

	return a->ns != b->ns ? compare(b->ns, a->ns) : compare(a->function, b->function);
}

static void judge_functions(const struct diff *diff, struct block_change *change,
			    const struct map *base, const struct map *new)
{
	map_for_each(slot, new) {
		const struct charge *charge = slot->value;
		struct text name = trace_text(diff->trace, (str_id)slot->a);
		str_id in_base = strtab_find(&diff->runs[BASE].trace->strings, name);
		struct moments before = moments_per_span(map_get(base, in_base, charge->is_wait),
							 change->blocks[BASE]);
		struct moments after = moments_per_span(charge, change->blocks[NEW]);
		double growth_ns = min(after.mean - before.mean, (double)LIMIT_TIME_NS);

		if (is_borne_out(diff, change, charge->is_wait, growth_ns) &&
		    chance_of_z(z_of_means(&before, &after)) <=
			    FALSE_ALARM_CHANCE / (double)new->count)
			vec_push(&change->functions,
				 (struct function_growth){ charge->function, charge->is_wait,
							   (s64)(growth_ns + 0.5) });
	}
	vec_sort(&change->functions, most_growth_first);
	change->functions.count = min(change->functions.count, DIFF_FUNCTIONS_MAX);
}

int diff_find_functions(struct diff *diff, const struct report *base, const struct report *new,
			struct error *err)
{
	struct map blocks[SIDE_COUNT] = { 0 };
	int ret;

	if (!diff_has_stacks(diff, BASE) || !diff_has_stacks(diff, NEW))
		return 0;
	ret = collect(diff, base, BASE, &blocks[BASE], err);
	if (ret == 0)
		ret = collect(diff, new, NEW, &blocks[NEW], err);
	vec_for_each(change, &diff->changes)
		if (ret == 0 && change->verdict == VERDICT_SLOWER)
			judge_functions(diff, change,
					charges_in(&blocks[BASE], change->blocks[BASE]->name),
					charges_in(&blocks[NEW], change->blocks[NEW]->name));
	map_release(&blocks[BASE], charges_free);
	map_release(&blocks[NEW], charges_free);
	return ret;
}
