/* SPDX-License-Identifier: MIT */
/*
 * The jobs that the GPU model holds, from first sight to retirement; gpu.c finds them for
 * events.
 */
#ifndef MODEL_GPU_JOBS_H
#define MODEL_GPU_JOBS_H

#include <sys/queue.h>

#include "model/gpu/gpu.h"

#define JOB_KEYS_MAX 2

struct gpu_key {
	u64 space, id;
};

struct ring_state {
	struct gpu_ring base;
	bool listed;
	bool reports_done; /* by an event of its driver's, not only by fences */
	s64 last_run_ns, last_done_ns; /* of the last job to finish */
};

struct job {
	struct gpu_job base;
	struct ring_state *ring;
	struct gpu_key keys[JOB_KEYS_MAX];
	size_t key_count;
	u32 submitted_by, run_by; /* a bit for each family that said so */
	bool bare; /* nothing but a dma_fence */
	bool retired;
	bool signals_lazily; /* see struct gpu_traits */
	bool is_awaited; /* a thread is or was in its driver's wait for it */
	bool has_hardware_fence;
	s64 previous_done_ns; /* of the job before it in its queue */
	struct job_queue *queue; /* or NULL */
	TAILQ_ENTRY(job) in_queue, by_age;
};

TAILQ_HEAD(job_list, job);

/* Open jobs that will finish in this order. It exists while it has any. */
struct job_queue {
	struct gpu_key key;
	struct job_list jobs;
};

/* The last thing that a thread or a CPU did to a job. */
struct mention {
	struct gpu_key key;
	u64 serial; /* 0 for none */
	u8 family, stage;
};

struct gpu_model {
	struct trace *trace;
	struct gpu_callbacks callbacks;
	u64 last_serial;
	u32 families; /* a bit for each that has been seen */
	struct map jobs, queues; /* by key */
	struct map rings; /* by device and name */
	VEC(struct ring_state *) listed_rings;
	struct job_list open, recent;
	size_t open_count, recent_count;
	struct map by_thread; /* struct mention of a submit or a run */
	struct map by_cpu; /* struct mention of a done whose fence has yet to signal */
	VEC(bool) scheduled_drivers; /* by str_id: their fences belong to the scheduler's jobs */
};

static inline struct job *job_find(const struct gpu_model *gpu, struct gpu_key key)
{
	return map_get(&gpu->jobs, key.space, key.id);
}

struct job *job_new(struct gpu_model *gpu, const struct gpu_event *event);
void job_add_key(struct gpu_model *gpu, struct job *job, struct gpu_key key);
void job_set_ring(struct gpu_model *gpu, struct job *job, const struct gpu_event *event);
void job_enqueue(struct gpu_model *gpu, struct job *job, struct gpu_key key);
void job_dequeue(struct gpu_model *gpu, struct job *job);
void job_end(struct gpu_model *gpu, struct job *job, const struct event *end);
void job_retire(struct gpu_model *gpu, struct job *job);

/* Ends a job without a word to anyone. */
void job_close(struct gpu_model *gpu, struct job *job);

/* Jobs are freed only here, between events, so that no pointer to one goes stale. */
void jobs_forget_old(struct gpu_model *gpu);

bool driver_is_covered(struct gpu_model *gpu, str_id driver);

/* A fence that looked like a job until its driver's own events turned up. */
bool job_is_phantom(struct gpu_model *gpu, const struct job *job);

#endif
