// SPDX-License-Identifier: MIT
#include "analyze/totals.h"
#include "report/view.h"

struct thread_figures {
	struct times times;
	s64 on_cpu_ns;
	u64 switches;
};

struct threads {
	struct view_run run;
	VEC(struct thread_figures) in_range; /* by thread index, if there is a time range */
};

static const struct column columns[] = {
	{ "tid", "tid", COLUMN_ID },
	{ "pid", "pid", COLUMN_ID, 2 },
	{ "name", "thread", COLUMN_TEXT },
	{ "process", "process", COLUMN_TEXT, 5 },
	{ "running_ns", "running", COLUMN_DURATION },
	{ "edge_running_ns", "at edges", COLUMN_DURATION, 6 },
	{ "runnable_ns", "runnable", COLUMN_DURATION },
	{ "blocked_ns", "blocked", COLUMN_DURATION },
	{ "gpu_wait_ns", "GPU wait", COLUMN_DURATION, 1 },
	{ "unknown_ns", "unknown", COLUMN_DURATION, 4 },
	{ "switches", "switches", COLUMN_COUNT, 3 },
	{ "total_ns", NULL, COLUMN_DURATION },
	{ "first_ns", NULL, COLUMN_TIME },
	{ "last_ns", NULL, COLUMN_TIME },
	{ 0 },
};

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct threads *threads = view_state(self, struct threads);

	vec_at(&threads->in_range, interval->thread->index)->times.ns[interval->state] +=
		selection_overlap(threads->run.selection, interval->start_ns, interval->end_ns);
}

static void on_cpu_slice(struct observer *self, const struct cpu_slice *slice)
{
	struct threads *threads = view_state(self, struct threads);
	const struct selection *selection = threads->run.selection;
	struct thread_figures *figures;

	if (!slice->thread || !selection_touches(selection, slice->start_ns, slice->end_ns))
		return;
	figures = vec_at(&threads->in_range, slice->thread->index);
	figures->on_cpu_ns = add_saturating(
		figures->on_cpu_ns, selection_overlap(selection, slice->start_ns, slice->end_ns));
	figures->switches++;
}

static int threads_start(struct view_run *run)
{
	if (selection_has_range(run->selection)) {
		run->observer.interval = on_interval;
		run->observer.cpu_slice = on_cpu_slice;
	}
	return 0;
}

static void add_row(struct view_run *run, const struct thread *thread,
		    const struct thread_figures *figures)
{
	const struct trace *trace = run->trace;
	const struct times *times = &figures->times;
	const struct task *task = thread->task;
	s64 running_ns = times_known(trace, times, STATE_RUNNING);
	struct cell cells[] = {
		cell_int(thread->tid),
		cell_int_if(task->pid, task->pid),
		cell_name(trace, task->name),
		cell_name(trace, task->pid ? trace_process_name(trace, task) : 0),
		cell_int_if(thread->switches, figures->on_cpu_ns),
		running_ns == TIME_UNKNOWN ? CELL_UNKNOWN :
					     cell_int(max(running_ns - figures->on_cpu_ns, 0)),
		cell_int(times_known(trace, times, STATE_RUNNABLE)),
		cell_int(times_known(trace, times, STATE_BLOCKED)),
		cell_int(times_known(trace, times, STATE_GPU_WAIT)),
		cell_int(times_known(trace, times, STATE_UNKNOWN)),
		cell_int_if(trace_has(trace, EVENT_SWITCH), (s64)figures->switches),
		cell_int(times_total(times)),
		cell_int(thread->first_ns),
		cell_int(thread->last_ns),
	};

	table_row(run->table, cells);
}

static int threads_finish(struct view_run *run)
{
	struct threads *threads = container_of(run, struct threads, run);
	const struct selection *selection = run->selection;
	const struct model *model = run->observer.model;

	for (size_t i = 0; i < model_thread_count(model); i++) {
		const struct thread *thread = model_thread_at(model, i);
		struct thread_figures figures = { thread->times, thread->on_cpu_ns,
						  thread->switches };

		/* Thread 0 is the idle task of every CPU at once. */
		if (!thread->tid || !selection_has_thread(selection, thread) ||
		    !selection_has_name(selection, trace_text(run->trace, thread->task->name)))
			continue;
		if (selection_has_range(selection)) {
			figures = *vec_at(&threads->in_range, i);
			if (!times_total(&figures.times))
				continue;
		}
		add_row(run, thread, &figures);
	}
	return 0;
}

static void threads_release(struct view_run *run)
{
	vec_release(&container_of(run, struct threads, run)->in_range);
}

static bool has_threads(const struct trace *trace)
{
	return trace_has(trace, EVENT_SWITCH) || trace_has_spans(trace);
}

static const struct view threads_view = {
	.name = "threads",
	.summary = "each thread's time running, runnable and blocked",
	.columns = columns,
	.order = "running_ns,tid",
	.state_size = sizeof(struct threads),
	.single_pass = true,
	.has_data = has_threads,
	.empty = "the capture has no threads",
	.start = threads_start,
	.finish = threads_finish,
	.release = threads_release,
};
REGISTER(views, threads_view);
