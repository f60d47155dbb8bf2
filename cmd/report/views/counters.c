// SPDX-License-Identifier: MIT
/* Counters, each process's apart: summed up, or sample by sample. Memory in use is one too. */
#include <math.h>

#include "model/memory.h"
#include "report/table/cells.h"
#include "report/view.h"

struct counter {
	const struct task *process; /* NULL if unknown */
	u64 samples;
	double lowest, highest, last;
	double area; /* each value times how long it stood */
	s64 first_ns, last_ns;
};

struct counters_run {
	struct view_run run;
	struct memory_tracker memory;
	struct map by_name_and_process; /* struct counter */
};

static const struct column counter_columns[] = {
	{ "name", "counter", COLUMN_TEXT },
	{ "pid", "pid", COLUMN_ID, 1 },
	{ "process", "process", COLUMN_TEXT, 3 },
	{ "samples", "samples", COLUMN_COUNT, 2 },
	{ "min", "min", COLUMN_REAL },
	{ "mean", "mean", COLUMN_REAL },
	{ "max", "max", COLUMN_REAL },
	{ "last", "last", COLUMN_REAL },
	{ "first_ns", NULL, COLUMN_TIME },
	{ "last_ns", NULL, COLUMN_TIME },
	{ 0 },
};

static const struct column sample_columns[] = {
	{ "time_ns", "time", COLUMN_TIME },	{ "tid", "tid", COLUMN_ID, 2 },
	{ "thread", "thread", COLUMN_TEXT, 1 }, { "name", "counter", COLUMN_TEXT },
	{ "value", "value", COLUMN_REAL },	{ 0 },
};

static void list_sample(struct view_run *run, const struct event *sample, double value)
{
	const struct thread *thread = model_thread(run->observer.model, sample->tid);
	struct cell cells[] = {
		cell_int(sample->ts),
		THREAD_CELLS(run->trace, thread),
		cell_name(run->trace, sample->name),
		cell_real(value),
	};

	table_row(run->table, cells);
}

static void merge_sample(struct counters_run *counters, const struct event *sample, double value)
{
	const struct thread *thread = model_thread(counters->run.observer.model, sample->tid);
	const struct task *process = thread && thread->task->pid ?
					     trace_process(counters->run.trace, thread->task) :
					     NULL;
	struct counter *counter = map_get_or_new(&counters->by_name_and_process, sample->name,
						 process ? task_key(process) : 0, sizeof(*counter));

	if (!counter->samples)
		*counter = (struct counter){ .process = process,
					     .lowest = value,
					     .highest = value,
					     .first_ns = sample->ts,
					     .last_ns = sample->ts };
	counter->samples++;
	counter->lowest = fmin(counter->lowest, value);
	counter->highest = fmax(counter->highest, value);
	counter->area += counter->last * (double)(sample->ts - counter->last_ns);
	counter->last = value;
	counter->last_ns = sample->ts;
}

static void take_sample(struct counters_run *counters, const struct event *sample)
{
	struct view_run *run = &counters->run;
	double value =
		sample->counter.is_real ? sample->counter.real : (double)sample->counter.value;

	if (!selection_has_event(run->selection, sample, trace_text(run->trace, sample->name)))
		return;
	if (run->options->no_merge)
		list_sample(run, sample, value);
	else
		merge_sample(counters, sample, value);
}

static void on_event(struct observer *self, const struct event *event)
{
	if (event->kind == EVENT_COUNTER)
		take_sample(view_state(self, struct counters_run), event);
}

static void on_memory_in_use(struct memory_tracker *self, const struct event *sample)
{
	take_sample(container_of(self, struct counters_run, memory), sample);
}

static int counters_start(struct view_run *run)
{
	struct counters_run *counters = container_of(run, struct counters_run, run);

	counters->memory.counter = on_memory_in_use;
	if (trace_has(run->trace, EVENT_ALLOC))
		memory_tracker_observe(&counters->memory, run->observer.model);
	return 0;
}

static void add_counter_row(struct view_run *run, str_id name, const struct counter *counter)
{
	const struct task *process = counter->process;
	s64 length_ns = counter->last_ns - counter->first_ns;
	struct cell cells[] = {
		cell_name(run->trace, name),
		process ? cell_int(process->tid) : CELL_UNKNOWN,
		cell_name(run->trace, process ? trace_process_name(run->trace, process) : 0),
		cell_int((s64)counter->samples),
		cell_real(counter->lowest),
		cell_real(length_ns ? counter->area / (double)length_ns : counter->last),
		cell_real(counter->highest),
		cell_real(counter->last),
		cell_int(counter->first_ns),
		cell_int(counter->last_ns),
	};

	table_row(run->table, cells);
}

static int counters_finish(struct view_run *run)
{
	map_for_each(slot, &container_of(run, struct counters_run, run)->by_name_and_process)
		add_counter_row(run, (str_id)slot->a, slot->value);
	return 0;
}

static void counters_release(struct view_run *run)
{
	struct counters_run *counters = container_of(run, struct counters_run, run);

	memory_tracker_release(&counters->memory);
	map_release(&counters->by_name_and_process, free);
}

static bool has_counters(const struct trace *trace)
{
	return trace_has(trace, EVENT_COUNTER) || trace_has(trace, EVENT_ALLOC);
}

static const struct view samples_view = {
	.name = "counters",
	.columns = sample_columns,
	.state_size = sizeof(struct counters_run),
	.observer = { .event = on_event },
	.has_data = has_counters,
	.empty = "the capture has no counters",
	.start = counters_start,
	.release = counters_release,
};

static const struct view *counters_variant(const struct view_options *options)
{
	return options->no_merge ? &samples_view : NULL;
}

static const struct view counters_view = {
	.name = "counters",
	.summary = "each counter's range, mean and last value",
	.columns = counter_columns,
	.order = "name,pid",
	.state_size = sizeof(struct counters_run),
	.observer = { .event = on_event },
	.variant = counters_variant,
	.has_data = has_counters,
	.empty = "the capture has no counters",
	.start = counters_start,
	.finish = counters_finish,
	.release = counters_release,
};
REGISTER(views, counters_view);
