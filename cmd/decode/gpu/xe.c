// SPDX-License-Identifier: MIT
/*
 * xe's jobs, joined by the address of their hardware fence. The firmware picks
 * the engine, so a ring here is one of its queues.
 */
#include "decode/gpu/gpu.h"

enum { ID, DEVICE, GT, QUEUE };

/* The firmware of each GT, a group of engines, numbers its queues by itself. */
#define QUEUES_PER_GT 65536

static int decode_job(struct decoding *decoding, const struct event *raw,
		      const struct field *fields, int stage)
{
	u64 queue = gpu_number(raw, fields[GT]) * QUEUES_PER_GT + gpu_number(raw, fields[QUEUE]);
	struct gpu_event gpu = { .family = GPU_XE, .stage = (u8)stage };

	if (!gpu_number(raw, fields[ID]))
		return 0;
	if (fields[QUEUE].present) {
		gpu.device = gpu_string(decoding, raw, fields[DEVICE]);
		gpu.ring = gpu_numbered(decoding, "queue", queue);
		gpu.context = gpu.device;
	}
	return gpu_send(decoding, raw, fields[ID], gpu);
}

#define FIELDS "fence", "dev", "gt_id", "guc_id"

static const struct record_rule rules[] = {
	{ "xe", "xe_sched_job_exec", { FIELDS }, decode_job, GPU_SUBMIT },
	{ "xe", "xe_sched_job_run", { FIELDS }, decode_job, GPU_RUN },
	{ "xe", "xe_hw_fence_signal", { FIELDS }, decode_job, GPU_DONE },
	{ 0 },
};

static const struct record_decoder xe_decoder = { rules };
REGISTER(record_decoders, xe_decoder);
