// SPDX-License-Identifier: MIT
/* amdgpu names a job by its finished fence, whose signal is the job's end. */
#include "decode/gpu/gpu.h"

enum { ID, CONTEXT, TIMELINE };

static int decode_job(struct decoding *decoding, const struct event *raw,
		      const struct field *fields, int stage)
{
	/* The timeline is the ring's name, which in old kernels' ring_name is only a pointer. */
	return gpu_send(decoding, raw, fields[ID],
			(struct gpu_event){ .family = GPU_AMDGPU,
					    .stage = (u8)stage,
					    .context = gpu_number(raw, fields[CONTEXT]),
					    .ring = gpu_string(decoding, raw, fields[TIMELINE]) });
}

#define FIELDS "seqno", "context", "timeline"

static const struct record_rule rules[] = {
	{ "amdgpu", "amdgpu_cs_ioctl", { FIELDS }, decode_job, GPU_SUBMIT },
	{ "amdgpu", "amdgpu_sched_run_job", { FIELDS }, decode_job, GPU_RUN },
	{ 0 },
};

static const struct record_decoder amdgpu_decoder = { rules };
REGISTER(record_decoders, amdgpu_decoder);
