// SPDX-License-Identifier: MIT
#include "model/gpu/jobs.h"

#include "base/alloc.h"
#include "model/gpu/family.h"

/* Beyond this many unfinished jobs, the oldest is given up. */
#define OPEN_JOBS_MAX 16384
/* Retired jobs that are still known, for the later reports of their end. */
#define RECENT_JOBS_MAX 256

void job_add_key(struct gpu_model *gpu, struct job *job, struct gpu_key key)
{
	job->keys[job->key_count++] = key;
	map_put(&gpu->jobs, key.space, key.id, job);
}

void job_set_ring(struct gpu_model *gpu, struct job *job, const struct gpu_event *event)
{
	struct ring_state *ring = map_get(&gpu->rings, event->device, event->ring);

	if (!ring) {
		ring = xnew(struct ring_state);
		ring->base.device = event->device;
		ring->base.name = event->ring;
		ring->base.is_shared = gpu_ring_name_is_shared(trace_text(gpu->trace, event->ring));
		ring->last_run_ns = ring->last_done_ns = TIME_UNKNOWN;
		map_put(&gpu->rings, event->device, event->ring, ring);
	}
	job->ring = ring;
	job->base.ring = &ring->base;
}

void job_enqueue(struct gpu_model *gpu, struct job *job, struct gpu_key key)
{
	struct job_queue *queue = map_get_or_new(&gpu->queues, key.space, key.id, sizeof(*queue));

	if (TAILQ_EMPTY(&queue->jobs)) {
		queue->key = key;
		TAILQ_INIT(&queue->jobs);
	}
	TAILQ_INSERT_TAIL(&queue->jobs, job, in_queue);
	job->queue = queue;
}

void job_dequeue(struct gpu_model *gpu, struct job *job)
{
	struct job_queue *queue = job->queue;

	if (!queue)
		return;
	job->queue = NULL;
	TAILQ_REMOVE(&queue->jobs, job, in_queue);
	if (TAILQ_EMPTY(&queue->jobs))
		free(map_remove(&gpu->queues, queue->key.space, queue->key.id));
}

static void job_forget(struct gpu_model *gpu, struct job *job)
{
	for (size_t i = 0; i < job->key_count; i++) {
		if (job_find(gpu, job->keys[i]) == job)
			map_remove(&gpu->jobs, job->keys[i].space, job->keys[i].id);
	}
	TAILQ_REMOVE(&gpu->recent, job, by_age);
	gpu->recent_count--;
	free(job);
}

void jobs_forget_old(struct gpu_model *gpu)
{
	struct job *job = TAILQ_FIRST(&gpu->recent), *next;

	for (; gpu->recent_count > RECENT_JOBS_MAX; job = next) {
		next = TAILQ_NEXT(job, by_age);
		job_forget(gpu, job);
	}
}

void job_close(struct gpu_model *gpu, struct job *job)
{
	job_dequeue(gpu, job);
	TAILQ_REMOVE(&gpu->open, job, by_age);
	gpu->open_count--;
	TAILQ_INSERT_TAIL(&gpu->recent, job, by_age);
	gpu->recent_count++;
	job->retired = true;
}

bool driver_is_covered(struct gpu_model *gpu, str_id driver)
{
	return *vec_at(&gpu->scheduled_drivers, driver) ||
	       gpu_fences_are_covered(trace_text(gpu->trace, driver), gpu->families);
}

bool job_is_phantom(struct gpu_model *gpu, const struct job *job)
{
	return job->bare && driver_is_covered(gpu, job->ring->base.device);
}

void job_retire(struct gpu_model *gpu, struct job *job)
{
	struct ring_state *ring = job->ring;

	job_close(gpu, job);
	if (job_is_phantom(gpu, job))
		return;
	if (!ring->listed) {
		ring->listed = true;
		ring->base.index = (u32)gpu->listed_rings.count;
		vec_push(&gpu->listed_rings, ring);
	}
	if (gpu->callbacks.retired)
		gpu->callbacks.retired(gpu->callbacks.context, &job->base);
}

/* A scheduler's ring finishes its jobs in the order in which it ran them. Two of one name do not. */
static bool was_overtaken(const struct job *job)
{
	return (job->run_by & GPU_ANY_SCHEDULER) && job->base.run_ns < job->ring->last_run_ns;
}

static s64 inferred_start(const struct job *job)
{
	const struct ring_state *ring = job->ring;

	return max(job->base.run_ns,
		   ring->base.is_shared ? job->previous_done_ns : ring->last_done_ns);
}

static void job_complete(struct gpu_model *gpu, struct job *job, s64 done_ns, u32 measured_ns)
{
	struct job *next = job->queue ? TAILQ_NEXT(job, in_queue) : NULL;

	job->ring->base.is_shared |= was_overtaken(job);
	job->base.done_ns = done_ns;
	job->base.start_measured = measured_ns > 0;
	if (job->base.start_measured)
		job->base.start_ns = max(job->base.run_ns, done_ns - measured_ns);
	else if (job->base.run_ns != TIME_UNKNOWN)
		job->base.start_ns = inferred_start(job);
	if (next)
		next->previous_done_ns = done_ns;
	job->ring->last_run_ns = job->base.run_ns;
	job->ring->last_done_ns = done_ns;
	job_retire(gpu, job);
}

/*
 * Whether earlier, which was seen before job, was also submitted before it. It
 * need not have been: job may have been submitted before the capture began.
 */
static bool job_follows(const struct job *job, const struct job *earlier)
{
	return job->submitted_by || (earlier->run_by && earlier->base.run_ns <= job->base.run_ns);
}

/* Retires the jobs that must have finished by the time this one did. */
static void job_overtake(struct gpu_model *gpu, struct job *job, const struct event *end)
{
	bool merges = end->gpu.stage == GPU_DONE && gpu_family_traits(end->gpu.family)->merges;

	while (job->queue) {
		struct job *earlier = TAILQ_FIRST(&job->queue->jobs);

		if (earlier == job || !job_follows(job, earlier))
			break;
		if (merges && earlier->run_by)
			job_complete(gpu, earlier, end->ts, 0);
		else
			job_retire(gpu, earlier);
	}
}

/* A signal outside an interrupt says when somebody looked, unless something else was watching. */
static bool was_polled(const struct gpu_model *gpu, const struct job *job, const struct event *end)
{
	if (end->gpu.stage != GPU_FENCE_SIGNALED || (end->flags & EVENT_IN_INTERRUPT) ||
	    !job->signals_lazily || job->is_awaited || job->ring->reports_done)
		return false;
	return !trace_meta(gpu->trace, META_NO_IRQ_FLAGS);
}

void job_end(struct gpu_model *gpu, struct job *job, const struct event *end)
{
	job->ring->reports_done |= end->gpu.stage == GPU_DONE;
	if (job->retired)
		return;
	job_overtake(gpu, job, end);
	if (was_polled(gpu, job, end))
		job->base.done_by_ns = end->ts;
	if (end->gpu.stage == GPU_FREED || job->base.done_by_ns != TIME_UNKNOWN)
		job_retire(gpu, job);
	else
		job_complete(gpu, job, end->ts, end->gpu.measured_ns);
}

struct job *job_new(struct gpu_model *gpu, const struct gpu_event *event)
{
	struct job *job = xnew(struct job);

	if (gpu->open_count == OPEN_JOBS_MAX) {
		trace_note(
			gpu->trace,
			"more than %d GPU jobs were unfinished at once; the oldest count as incomplete",
			OPEN_JOBS_MAX);
		job_retire(gpu, TAILQ_FIRST(&gpu->open));
	}
	job->base = (struct gpu_job){ .serial = ++gpu->last_serial,
				      .submit_ns = TIME_UNKNOWN,
				      .run_ns = TIME_UNKNOWN,
				      .start_ns = TIME_UNKNOWN,
				      .done_ns = TIME_UNKNOWN,
				      .done_by_ns = TIME_UNKNOWN };
	job->previous_done_ns = TIME_UNKNOWN;
	job->signals_lazily = gpu_family_traits(event->family)->signals_lazily;
	job->bare = event->family == GPU_DMA_FENCE;
	job_set_ring(gpu, job, event);
	TAILQ_INSERT_TAIL(&gpu->open, job, by_age);
	gpu->open_count++;
	return job;
}

void gpu_model_finish(struct gpu_model *gpu)
{
	while (gpu->open_count)
		job_retire(gpu, TAILQ_FIRST(&gpu->open));
}

struct gpu_model *gpu_model_new(struct trace *trace, struct gpu_callbacks callbacks)
{
	struct gpu_model *gpu = xnew(struct gpu_model);

	gpu->trace = trace;
	gpu->callbacks = callbacks;
	TAILQ_INIT(&gpu->open);
	TAILQ_INIT(&gpu->recent);
	return gpu;
}

static void job_list_free(struct job_list *list)
{
	for (struct job *job = TAILQ_FIRST(list), *next; job; job = next) {
		next = TAILQ_NEXT(job, by_age);
		free(job);
	}
}

void gpu_model_free(struct gpu_model *gpu)
{
	if (!gpu)
		return;
	job_list_free(&gpu->open);
	job_list_free(&gpu->recent);
	map_release(&gpu->jobs, NULL);
	map_release(&gpu->queues, free);
	map_release(&gpu->rings, free);
	map_release(&gpu->by_thread, free);
	map_release(&gpu->by_cpu, free);
	vec_release(&gpu->listed_rings);
	vec_release(&gpu->scheduled_drivers);
	free(gpu);
}

size_t gpu_ring_count(const struct gpu_model *gpu)
{
	return gpu->listed_rings.count;
}

const struct gpu_ring *gpu_ring_at(const struct gpu_model *gpu, size_t index)
{
	return &gpu->listed_rings.items[index]->base;
}
