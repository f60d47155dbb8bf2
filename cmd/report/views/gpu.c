// SPDX-License-Identifier: MIT
#include "analyze/stats/distribution.h"
#include "base/units.h"
#include "report/view.h"
#include "report/views/gpu_busy.h"
#include "report/views/gpu_common.h"

/* The most displays that a DRM device can have. */
#define CRTCS_MAX 32

/* Of a ring, or of one process on it. */
struct ring_figures {
	const struct gpu_ring *ring;
	const struct task *process; /* NULL for all of them, or for jobs with no known submitter */
	s64 jobs, complete_jobs;
	bool any_run, any_polled;
	struct busy_time busy;
	struct distribution durations, latencies;
};

struct display {
	s64 vblanks;
	s64 last_ns;
	struct distribution periods;
};

struct gpu {
	struct view_run run;
	bool by_process;
	struct map figures; /* by ring and process */
	VEC(struct ring_figures *) rows;
	size_t values_kept; /* by all distributions together */
	struct display displays[CRTCS_MAX];
	bool any_inferred;
};

/* Those of the process come first, and the view of whole rings starts after them. */
#define PROCESS_COLUMNS 2

static const struct column columns[] = {
	{ "pid", "pid", COLUMN_ID, 2 },
	{ "process", "process", COLUMN_TEXT },
	{ "device", "device", COLUMN_TEXT, 1 },
	{ "ring", "ring", COLUMN_TEXT },
	{ "jobs", "jobs", COLUMN_COUNT },
	{ "complete_jobs", "complete", COLUMN_COUNT, 2 },
	{ "busy_ns", "busy", COLUMN_DURATION },
	{ "busy_percent", "busy %", COLUMN_PERCENT, 3 },
	{ "p50_ns", "job p50", COLUMN_DURATION, 4 },
	{ "max_ns", "job max", COLUMN_DURATION, 5 },
	{ "latency_p50_ns", "latency p50", COLUMN_DURATION, 6 },
	{ "latency_max_ns", "latency max", COLUMN_DURATION, 7 },
	{ 0 },
};

static const struct column vblanks_column = { "vblanks", NULL, COLUMN_COUNT };

static struct ring_figures *figures_of(struct gpu *gpu, const struct gpu_job *job)
{
	const struct task *process = gpu->by_process && job->submitter ?
					     trace_process(gpu->run.trace, job->submitter) :
					     NULL;
	struct ring_figures *figures = map_get_or_new(&gpu->figures, job->ring->index,
						      (uintptr_t)process, sizeof(*figures));

	if (!figures->ring) {
		figures->ring = job->ring;
		figures->process = process;
		if (gpu->by_process)
			figures->durations.kept_by_all = figures->latencies.kept_by_all =
				&gpu->values_kept;
		vec_push(&gpu->rows, figures);
	}
	return figures;
}

static void on_job(struct observer *self, const struct gpu_job *job)
{
	struct gpu *gpu = view_state(self, struct gpu);
	const struct selection *selection = gpu->run.selection;
	s64 latency_ns = time_between(job->submit_ns, job->done_ns);
	struct ring_figures *ring;

	if (!selection_has_job(selection, job))
		return;
	ring = figures_of(gpu, job);
	ring->any_polled |= job->done_by_ns != TIME_UNKNOWN;
	ring->jobs++;
	ring->any_run |= job->run_ns != TIME_UNKNOWN;
	if (latency_ns != TIME_UNKNOWN) {
		ring->complete_jobs += job->run_ns != TIME_UNKNOWN;
		distribution_add(&ring->latencies, latency_ns);
	}
	if (job->start_ns == TIME_UNKNOWN)
		return;
	busy_time_add(&ring->busy, max(job->start_ns, selection->since_ns),
		      min(job->done_ns, selection->until_ns));
	distribution_add(&ring->durations, job->done_ns - job->start_ns);
	gpu->any_inferred |= !job->start_measured;
}

static void on_event(struct observer *self, const struct event *event)
{
	struct gpu *gpu = view_state(self, struct gpu);
	struct display *display;

	if (event->kind != EVENT_VBLANK || event->vblank.crtc >= CRTCS_MAX ||
	    !selection_has_time(gpu->run.selection, event->ts))
		return;
	display = &gpu->displays[event->vblank.crtc];
	if (display->vblanks++)
		distribution_add(&display->periods, event->ts - display->last_ns);
	display->last_ns = event->ts;
}

static void add_row(struct gpu *gpu, struct ring_figures *figures)
{
	struct view_run *run = &gpu->run;
	const struct gpu_ring *ring = figures->ring;
	const struct task *process = figures->process;
	bool busy_is_known = figures->durations.count || (figures->any_run && !figures->any_polled);
	s64 busy_ns = busy_is_known ? figures->busy.total_ns : TIME_UNKNOWN;
	struct cell cells[] = {
		process ? cell_int(process->tid) : CELL_UNKNOWN,
		cell_name(run->trace, process ? trace_process_name(run->trace, process) : 0),
		cell_name(run->trace, ring->device),
		cell_name(run->trace, ring->name),
		cell_int(figures->jobs),
		cell_int(figures->complete_jobs),
		cell_int(busy_ns),
		cell_percent(busy_ns, selection_length(run->selection)),
		cell_int(distribution_percentile(&figures->durations, 50)),
		cell_int(distribution_percentile(&figures->durations, 100)),
		cell_int(distribution_percentile(&figures->latencies, 50)),
		cell_int(distribution_percentile(&figures->latencies, 100)),
	};

	table_row(run->table, cells + (gpu->by_process ? 0 : PROCESS_COLUMNS));
}

static void describe_displays(struct gpu *gpu)
{
	s64 vblanks = 0;

	for (int crtc = 0; crtc < CRTCS_MAX; crtc++) {
		struct display *display = &gpu->displays[crtc];

		vblanks += display->vblanks;
		if (display->periods.count)
			table_note(gpu->run.table, "CRTC %d had %s vblanks, typically %s apart",
				   crtc, format_count(display->vblanks).text,
				   format_duration(distribution_percentile(&display->periods, 50))
					   .text);
	}
	table_summary(gpu->run.table, &vblanks_column,
		      cell_int_if(trace_has(gpu->run.trace, EVENT_VBLANK), vblanks));
}

static int gpu_finish(struct view_run *run)
{
	struct gpu *gpu = container_of(run, struct gpu, run);
	bool any_without_run = false, any_shared = false, any_polled = false;

	vec_for_each(figures, &gpu->rows) {
		add_row(gpu, *figures);
		any_polled |= (*figures)->any_polled;
		any_without_run |= !(*figures)->any_run;
		any_shared |= (*figures)->ring->is_shared && (*figures)->durations.count;
	}
	if (any_shared)
		table_note(
			run->table,
			"where queues that run side by side share a name, busy is the time for which any of them had a job");
	if (any_polled)
		table_note(run->table, END_WAS_POLLED);
	if (gpu->any_inferred)
		table_note(run->table, START_IS_INFERRED);
	if (any_without_run)
		table_note(
			run->table,
			"where a driver does not say when jobs run, busy time is unknown; i915 says so only with CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS");
	describe_displays(gpu);
	return 0;
}

static void gpu_release(struct view_run *run)
{
	struct gpu *gpu = container_of(run, struct gpu, run);

	vec_for_each(figures, &gpu->rows) {
		busy_time_release(&(*figures)->busy);
		distribution_release(&(*figures)->durations);
		distribution_release(&(*figures)->latencies);
	}
	vec_release(&gpu->rows);
	map_release(&gpu->figures, free);
	for (int crtc = 0; crtc < CRTCS_MAX; crtc++)
		distribution_release(&gpu->displays[crtc].periods);
}

static int processes_start(struct view_run *run)
{
	container_of(run, struct gpu, run)->by_process = true;
	if (strcmp(run->options->group_by, "process") != 0)
		return error_set(run->err, ERROR_MISUSE,
				 "GPU jobs can be grouped by process, not by \"%s\"",
				 run->options->group_by);
	return 0;
}

/* Not in a single pass, since a thread's process may be learnt after its jobs. */
static const struct view processes_view = {
	.name = "gpu",
	.columns = columns,
	.order = "busy_ns,jobs",
	.state_size = sizeof(struct gpu),
	.observer = { .event = on_event, .gpu_job = on_job },
	.has_data = has_gpu_events,
	.empty = NO_GPU_JOBS,
	.start = processes_start,
	.finish = gpu_finish,
	.release = gpu_release,
};

static const struct view *gpu_variant(const struct view_options *options)
{
	return options->group_by ? &processes_view : NULL;
}

static const struct view gpu_view = {
	.name = "gpu",
	.summary = "each GPU ring's jobs and busy time",
	.columns = columns + PROCESS_COLUMNS,
	.order = "busy_ns,jobs",
	.state_size = sizeof(struct gpu),
	.observer = { .event = on_event, .gpu_job = on_job },
	.single_pass = true,
	.variant = gpu_variant,
	.has_data = has_gpu_events,
	.empty = NO_GPU_JOBS,
	.finish = gpu_finish,
	.release = gpu_release,
};
REGISTER(views, gpu_view);
