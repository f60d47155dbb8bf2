// SPDX-License-Identifier: MIT
#include "analyze/stats/distribution.h"
#include "base/units.h"
#include "report/view.h"
#include "report/views/gpu_common.h"

/* The most displays that a DRM device can have. */
#define CRTCS_MAX 32

struct ring_figures {
	s64 jobs, complete_jobs;
	bool any_run;
	s64 busy_ns;
	struct distribution durations, latencies;
};

struct display {
	s64 vblanks;
	s64 last_ns;
	struct distribution periods;
};

struct gpu {
	struct view_run run;
	VEC(struct ring_figures) rings; /* by ring index */
	struct display displays[CRTCS_MAX];
	bool any_inferred;
};

static const struct column columns[] = {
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

static void on_job(struct observer *self, const struct gpu_job *job)
{
	struct gpu *gpu = view_state(self, struct gpu);
	struct ring_figures *ring = vec_at(&gpu->rings, job->ring->index);
	s64 latency_ns = time_between(job->submit_ns, job->done_ns);

	if (!selection_has_job(gpu->run.selection, job))
		return;
	ring->jobs++;
	ring->any_run |= job->run_ns != TIME_UNKNOWN;
	if (latency_ns != TIME_UNKNOWN) {
		ring->complete_jobs += job->run_ns != TIME_UNKNOWN;
		distribution_add(&ring->latencies, latency_ns);
	}
	if (job->start_ns == TIME_UNKNOWN)
		return;
	ring->busy_ns = add_saturating(
		ring->busy_ns, selection_overlap(gpu->run.selection, job->start_ns, job->done_ns));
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

static void add_row(struct view_run *run, const struct gpu_ring *ring, struct ring_figures *figures)
{
	bool busy_is_known = figures->any_run || figures->durations.count;
	s64 busy_ns = busy_is_known ? figures->busy_ns : TIME_UNKNOWN;
	struct cell cells[] = {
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

	table_row(run->table, cells);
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
	const struct gpu_model *model = model_gpu(run->observer.model);
	bool any_without_run = false;

	for (size_t i = 0; i < gpu->rings.count; i++) {
		struct ring_figures *figures = &gpu->rings.items[i];

		if (!figures->jobs)
			continue;
		add_row(run, gpu_ring_at(model, i), figures);
		any_without_run |= !figures->any_run;
	}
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

	vec_for_each(ring, &gpu->rings) {
		distribution_release(&ring->durations);
		distribution_release(&ring->latencies);
	}
	vec_release(&gpu->rings);
	for (int crtc = 0; crtc < CRTCS_MAX; crtc++)
		distribution_release(&gpu->displays[crtc].periods);
}

static const struct view gpu_view = {
	.name = "gpu",
	.summary = "each GPU ring's jobs and busy time",
	.columns = columns,
	.order = "busy_ns,jobs",
	.state_size = sizeof(struct gpu),
	.observer = { .event = on_event, .gpu_job = on_job },
	.single_pass = true,
	.has_data = has_gpu_events,
	.empty = NO_GPU_JOBS,
	.finish = gpu_finish,
	.release = gpu_release,
};
REGISTER(views, gpu_view);
