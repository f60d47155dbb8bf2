// SPDX-License-Identifier: MIT
/* GPU jobs on their rings, their time in the queue, and arrows from whoever submitted them. */
#include "base/alloc.h"
#include "write/tracks/layout.h"

struct gpu_tracks {
	struct observer observer;
	struct tracks *tracks;
};

static bool has_flow(const struct gpu_job *job)
{
	return job->submitter && job->submitter->tid > 0 && job->submit_ns != TIME_UNKNOWN;
}

static void on_submit(struct observer *self, const struct gpu_job *job)
{
	struct tracks *tracks = container_of(self, struct gpu_tracks, observer)->tracks;
	struct slice submit = { .category = CATEGORY_GPU_SUBMIT,
				.start_ns = job->submit_ns,
				.end_ns = job->submit_ns,
				.label = text_of("GPU submit") };
	const struct thread *thread;

	if (!has_flow(job))
		return;
	thread = model_thread(self->model, job->submitter->tid);
	submit.track = tracks_thread(tracks, job->submitter);
	if (thread && thread->top && !thread->top->fiber)
		submit.depth = thread->top->path->depth + 1;
	tracks->format->flow(tracks->format, &submit, job->serial);
}

static const struct track *device_of(struct tracks *tracks, const struct gpu_job *job)
{
	str_id device = job->ring->device;

	return tracks_group(tracks, CATEGORY_GPU_JOB,
			    tracks_name(tracks, "GPU%s%s", device ? " " : "",
					trace_string(tracks->trace, device)));
}

static void add_details(struct tracks *tracks, const struct gpu_job *job)
{
	tracks_add_thread(tracks, tracks->keys.tid, job->submitter);
	tracks_add_name(tracks, tracks->keys.block, job->block);
	if (job->has_fence) {
		tracks_add_integer(tracks, tracks->keys.context, (s64)job->context);
		tracks_add_integer(tracks, tracks->keys.seqno, (s64)job->seqno);
	}
	tracks_add_integer(tracks, tracks->keys.submit_ts, job->submit_ns);
	tracks_add_integer(tracks, tracks->keys.run_ts, job->run_ns);
}

/* After the submitting block, or else the submitting thread. */
static str_id job_name(struct tracks *tracks, const struct gpu_job *job)
{
	str_id origin = job->block;

	if (!origin && job->submitter && job->submitter->tid > 0)
		origin = job->submitter->name;
	return tracks_name(tracks, "job%s%s", origin ? " from " : "",
			   trace_string(tracks->trace, origin));
}

static void write_queue_wait(struct tracks *tracks, const struct gpu_job *job)
{
	struct slice slice = { .category = CATEGORY_GPU_QUEUE,
			       .start_ns = job->submit_ns,
			       .end_ns = job->start_ns,
			       .name = tracks_name(tracks, "queued") };
	str_id row = tracks_name(tracks, "%s queue", trace_string(tracks->trace, job->ring->name));

	if (job->submit_ns == TIME_UNKNOWN || job->submit_ns >= job->start_ns)
		return;
	tracks_place(tracks, device_of(tracks, job), row, &slice);
	add_details(tracks, job);
	tracks_whole(tracks, &slice);
}

static void write_finished(struct tracks *tracks, const struct gpu_job *job)
{
	struct slice slice = { .category = CATEGORY_GPU_JOB,
			       .start_ns = job->start_ns,
			       .end_ns = job->done_ns,
			       .name = job_name(tracks, job) };

	if (has_flow(job) && job->submit_ns <= job->start_ns)
		slice.flow = job->serial;
	tracks_place(tracks, device_of(tracks, job), job->ring->name, &slice);
	add_details(tracks, job);
	tracks_add_flag(tracks, tracks->keys.start_inferred, !job->start_measured);
	tracks_whole(tracks, &slice);
	write_queue_wait(tracks, job);
}

/* How long it ran is unknown, so it is an instant where it was last seen. */
static void write_untimed(struct tracks *tracks, const struct gpu_job *job)
{
	s64 seen_ns = max(max(job->submit_ns, job->run_ns), job->done_ns);
	struct slice slice = { .category = CATEGORY_GPU_JOB,
			       .start_ns = seen_ns,
			       .end_ns = seen_ns,
			       .name = job_name(tracks, job) };
	str_id row =
		tracks_name(tracks, "%s, not timed", trace_string(tracks->trace, job->ring->name));

	if (seen_ns == TIME_UNKNOWN)
		return;
	tracks_place(tracks, device_of(tracks, job), row, &slice);
	add_details(tracks, job);
	tracks_instant(tracks, &slice);
}

static void on_job(struct observer *self, const struct gpu_job *job)
{
	struct tracks *tracks = container_of(self, struct gpu_tracks, observer)->tracks;

	if (job->start_ns != TIME_UNKNOWN && job->done_ns >= job->start_ns)
		write_finished(tracks, job);
	else
		write_untimed(tracks, job);
}

struct gpu_tracks *gpu_tracks_new(struct tracks *tracks)
{
	struct gpu_tracks *gpu = xnew(struct gpu_tracks);

	gpu->tracks = tracks;
	gpu->observer.gpu_job = on_job;
	if (tracks->format->flow)
		gpu->observer.gpu_submit = on_submit;
	model_observe(tracks->model, &gpu->observer);
	return gpu;
}
