// SPDX-License-Identifier: MIT
#include "report/view.h"
#include "report/views/gpu_common.h"

struct gpu_jobs {
	struct view_run run;
	bool any_inferred, any_polled;
};

static const struct column columns[] = {
	{ "device", "device", COLUMN_TEXT, 5 },
	{ "ring", "ring", COLUMN_TEXT },
	{ "tid", "tid", COLUMN_ID, 4 },
	{ "thread", "thread", COLUMN_TEXT, 1 },
	{ "block", "block", COLUMN_TEXT },
	{ "submit_ns", "submitted", COLUMN_TIME },
	{ "run_ns", NULL, COLUMN_TIME },
	{ "start_ns", NULL, COLUMN_TIME },
	{ "done_ns", NULL, COLUMN_TIME },
	{ "queued_ns", "queued", COLUMN_DURATION, 2 },
	{ "duration_ns", "on GPU", COLUMN_DURATION },
	{ "latency_ns", "submit to done", COLUMN_DURATION, 3 },
	{ "start_measured", NULL, COLUMN_BOOL },
	{ "context", NULL, COLUMN_ID },
	{ "seqno", NULL, COLUMN_ID },
	{ "done_by_ns", "done by", COLUMN_TIME, 3 },
	{ 0 },
};

static void on_job(struct observer *self, const struct gpu_job *job)
{
	struct gpu_jobs *jobs = view_state(self, struct gpu_jobs);
	struct view_run *run = &jobs->run;
	struct trace *trace = run->trace;
	struct cell cells[] = {
		cell_name(trace, job->ring->device),
		cell_name(trace, job->ring->name),
		job->submitter ? cell_int(job->submitter->tid) : CELL_UNKNOWN,
		cell_name(trace, job->submitter ? job->submitter->name : 0),
		cell_name(trace, job->block),
		cell_int(job->submit_ns),
		cell_int(job->run_ns),
		cell_int(job->start_ns),
		cell_int(job->done_ns),
		cell_int(time_between(job->submit_ns, job->start_ns)),
		cell_int(time_between(job->start_ns, job->done_ns)),
		cell_int(time_between(job->submit_ns, job->done_ns)),
		cell_int_if(job->start_ns != TIME_UNKNOWN, job->start_measured),
		cell_int_if(job->has_fence, (s64)job->context),
		cell_int_if(job->has_fence, (s64)job->seqno),
		cell_int(job->done_by_ns),
	};

	if (!selection_has_job(run->selection, job))
		return;
	table_row(run->table, cells);
	jobs->any_inferred |= job->start_ns != TIME_UNKNOWN && !job->start_measured;
	jobs->any_polled |= job->done_by_ns != TIME_UNKNOWN;
}

static int gpu_jobs_finish(struct view_run *run)
{
	const struct gpu_jobs *jobs = container_of(run, struct gpu_jobs, run);

	if (jobs->any_inferred)
		table_note(run->table, START_IS_INFERRED);
	if (jobs->any_polled)
		table_note(run->table, END_WAS_POLLED);
	return 0;
}

static const struct view gpu_jobs_view = {
	.name = "gpu-jobs",
	.summary = "each GPU job, with the thread and block that submitted it",
	.columns = columns,
	.state_size = sizeof(struct gpu_jobs),
	.observer = { .gpu_job = on_job },
	.has_data = has_gpu_events,
	.empty = NO_GPU_JOBS,
	.finish = gpu_jobs_finish,
};
REGISTER(views, gpu_jobs_view);
