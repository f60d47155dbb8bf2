// SPDX-License-Identifier: MIT
#include "analyze/block_filter.h"
#include "analyze/function_totals.h"
#include "base/units.h"
#include "report/view.h"

struct thread_waits {
	bool has_stacks; /* so it is one of the recorded program's */
	s64 without_stack_ns;
};

struct functions_run {
	struct view_run run;
	struct stack_times stacks[STATE_COUNT];
	struct block_filter blocks;
	VEC(struct thread_waits) threads; /* by index */
	u64 samples;
	s64 sampled_ns;
};

static const struct column columns[] = {
	{ "name", "function", COLUMN_TEXT },
	{ "own_running_ns", "own", COLUMN_DURATION },
	{ "own_percent", "share", COLUMN_PERCENT, 2 },
	{ "self_running_ns", "self", COLUMN_DURATION },
	{ "samples", "samples", COLUMN_COUNT, 5 },
	{ "running_ns", "running", COLUMN_DURATION },
	{ "total_samples", NULL, COLUMN_COUNT },
	{ "own_blocked_ns", "own blocked", COLUMN_DURATION, 3 },
	{ "blocked_ns", "blocked", COLUMN_DURATION },
	{ "gpu_wait_ns", "GPU wait", COLUMN_DURATION, 3 },
	{ "own_ns", NULL, COLUMN_DURATION },
	{ "file", NULL, COLUMN_TEXT },
	{ "object", NULL, COLUMN_TEXT },
	{ NULL, "in", COLUMN_TEXT, 4 },
	{ 0 },
};

static bool is_in_block(struct functions_run *functions, const struct span *span)
{
	return block_filter_keeps(&functions->blocks, functions->run.trace, span);
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	struct functions_run *functions = view_state(self, struct functions_run);
	const struct selection *selection = functions->run.selection;

	vec_at(&functions->threads, sample->thread->index)->has_stacks = true;
	if (!selection_has_time(selection, sample->ts) || !is_in_block(functions, sample->span) ||
	    !selection_has_thread(selection, sample->thread))
		return;
	stack_times_add(&functions->stacks[STATE_RUNNING],
			(struct stack_time){ sample->stack, .ns = sample->period_ns, .count = 1 });
	functions->samples++;
	functions->sampled_ns = add_saturating(functions->sampled_ns, sample->period_ns);
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct functions_run *functions = view_state(self, struct functions_run);
	const struct selection *selection = functions->run.selection;
	s64 ns = selection_overlap(selection, interval->start_ns, interval->end_ns);
	struct thread_waits *thread;

	if ((interval->state != STATE_BLOCKED && interval->state != STATE_GPU_WAIT) || !ns ||
	    !is_in_block(functions, interval->span) ||
	    !selection_has_thread(selection, interval->thread))
		return;
	thread = vec_at(&functions->threads, interval->thread->index);
	thread->has_stacks |= interval->stack != 0;
	if (interval->stack)
		stack_times_add(&functions->stacks[interval->state],
				(struct stack_time){ interval->stack, .ns = ns, .count = 1 });
	else
		thread->without_stack_ns = add_saturating(thread->without_stack_ns, ns);
}

static int functions_start(struct view_run *run)
{
	container_of(run, struct functions_run, run)->blocks.pattern = run->options->block;
	run->observer.wants_reasons = run->trace->summary.wait_stacks;
	run->observer.interval = run->trace->summary.wait_stacks ? on_interval : NULL;
	return 0;
}

static struct cell cell_waiting(const struct trace *trace, const struct times *times,
				enum thread_state state)
{
	return cell_int_if(trace->summary.wait_stacks, times_known(trace, times, state));
}

static void add_row(struct functions_run *functions, const struct function_totals *totals)
{
	const struct trace *trace = functions->run.trace;
	struct site site = trace_site(trace, totals->function);
	bool sampled = trace_has(trace, EVENT_SAMPLE);
	s64 own_running_ns = totals->own_times.ns[STATE_RUNNING];
	struct cell cells[] = {
		cell_name(trace, site.function),
		cell_int_if(sampled, own_running_ns),
		cell_percent(own_running_ns, functions->sampled_ns),
		cell_int_if(sampled, totals->self_running_ns),
		cell_int_if(sampled, (s64)totals->self_samples),
		cell_int_if(sampled, totals->times.ns[STATE_RUNNING]),
		cell_int_if(sampled, (s64)totals->samples),
		cell_waiting(trace, &totals->own_times, STATE_BLOCKED),
		cell_waiting(trace, &totals->times, STATE_BLOCKED),
		cell_waiting(trace, &totals->times, STATE_GPU_WAIT),
		cell_int(times_total(&totals->own_times)),
		cell_name(trace, site.file),
		cell_name(trace, site.object),
		site.file ? cell_text(text_of(basename(trace_string(trace, site.file)))) :
			    cell_name(trace, site.object),
	};

	if (selection_has_name(functions->run.selection, trace_text(trace, site.function)))
		table_row(functions->run.table, cells);
}

static void summarise(struct functions_run *functions)
{
	static const struct column figures[] = {
		{ "samples", "samples", COLUMN_COUNT },
		{ "sampled_ns", "sampled time", COLUMN_DURATION },
		{ "waits_without_stack_ns", NULL, COLUMN_DURATION },
	};
	const struct trace *trace = functions->run.trace;
	struct table *table = functions->run.table;
	bool sampled = trace_has(trace, EVENT_SAMPLE);
	s64 missing_ns = 0;

	vec_for_each(thread, &functions->threads)
		if (thread->has_stacks)
			missing_ns = add_saturating(missing_ns, thread->without_stack_ns);
	table_summary(table, &figures[0], cell_int_if(sampled, (s64)functions->samples));
	table_summary(table, &figures[1], cell_int_if(sampled, functions->sampled_ns));
	table_summary(table, &figures[2], cell_int_if(trace->summary.wait_stacks, missing_ns));
	if (missing_ns)
		table_note(table, "%s of waiting has no stack, and counts for no function",
			   format_duration(missing_ns).text);
}

static int functions_finish(struct view_run *run)
{
	struct functions_run *functions = container_of(run, struct functions_run, run);
	struct function_set set = { 0 };

	for (int state = 0; state < STATE_COUNT; state++)
		function_set_add(&set, run->trace, &functions->stacks[state], state);
	map_for_each(slot, &set.by_function)
		add_row(functions, slot->value);
	function_set_release(&set);
	summarise(functions);
	return 0;
}

static void functions_release(struct view_run *run)
{
	struct functions_run *functions = container_of(run, struct functions_run, run);

	for (int state = 0; state < STATE_COUNT; state++)
		stack_times_release(&functions->stacks[state]);
	block_filter_release(&functions->blocks);
	vec_release(&functions->threads);
}

#define FUNCTIONS_VIEW                                                                        \
	.name = "functions", .summary = "each function's sampled running time and its waits", \
	.columns = columns, .state_size = sizeof(struct functions_run),                       \
	.observer = { .sample = on_sample }, .has_data = trace_has_samples_or_wait_stacks,    \
	.start = functions_start, .finish = functions_finish, .release = functions_release

/* A wait inside the block that was asked for makes it slower. Elsewhere a thread may be idle. */
static const struct view functions_in_block_view = {
	FUNCTIONS_VIEW,
	.order = "own_ns,running_ns,blocked_ns,name,file,object",
	.empty = "no sample or stack of a wait lies in such a block",
};

static const struct view *functions_variant(const struct view_options *options)
{
	return options->block ? &functions_in_block_view : NULL;
}

static const struct view functions_view = {
	FUNCTIONS_VIEW,
	.order = "own_running_ns,own_ns,running_ns,blocked_ns,name,file,object",
	.empty = "the capture has no samples, and no stacks of waits",
	.variant = functions_variant,
};
REGISTER(views, functions_view);
