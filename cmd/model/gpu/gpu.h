/* SPDX-License-Identifier: MIT */
/* Joins what the drivers say into jobs on rings. */
#ifndef MODEL_GPU_GPU_H
#define MODEL_GPU_GPU_H

#include "trace/trace.h"

/* A ring is listed, and has an index, from just before its first job retires. */
struct gpu_ring {
	u32 index; /* dense from 0, the same in every pass */
	str_id device; /* 0 if the driver does not say */
	str_id name;
	bool is_shared; /* by queues whose jobs run side by side, as far as is known yet */
};

/* A time that was not seen is TIME_UNKNOWN. */
struct gpu_job {
	u64 serial; /* from 1, the same in every pass */
	const struct gpu_ring *ring;
	u64 context, seqno; /* of the fence that signals its end, if has_fence */
	bool has_fence;
	const struct task *submitter; /* or NULL */
	str_id block; /* its innermost block at the time, or 0 */
	u64 span_serial; /* that block's occurrence, or 0 */
	s64 submit_ns, run_ns, start_ns, done_ns;
	s64 done_by_ns; /* if done_ns is unknown, when a poll found that it had finished */
	bool start_measured; /* else inferred: the later of run and the previous job's done */
};

struct gpu_model;

struct gpu_callbacks {
	/*
	 * Once per job, when it is done, overtaken or given up; done jobs of a ring come in order.
	 */
	void (*retired)(void *context, const struct gpu_job *job);
	void *context;
};

struct gpu_model *gpu_model_new(struct trace *trace, struct gpu_callbacks callbacks);
void gpu_model_free(struct gpu_model *gpu);

/*
 * Takes an EVENT_GPU, with the innermost block of its thread. Returns the job
 * that it concerns, or NULL; that stays valid until the next call. A job's end
 * may be told several times, by its driver, the scheduler and its fences: each
 * returns it, with done_ns set.
 */
const struct gpu_job *gpu_model_put(struct gpu_model *gpu, const struct event *event, str_id block,
				    u64 span_serial);

/* Retires the jobs that never finished. */
void gpu_model_finish(struct gpu_model *gpu);

size_t gpu_ring_count(const struct gpu_model *gpu);
const struct gpu_ring *gpu_ring_at(const struct gpu_model *gpu, size_t index);

#endif
