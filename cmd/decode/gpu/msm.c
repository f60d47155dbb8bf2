// SPDX-License-Identifier: MIT
/* Qualcomm's Adreno. It numbers all submissions in one series, and times each on the GPU. */
#include "decode/gpu/gpu.h"

enum { ID, RING, ELAPSED };

static int decode_submission(struct decoding *decoding, const struct event *raw,
			     const struct field *fields, int stage)
{
	u64 elapsed_ns = gpu_number(raw, fields[ELAPSED]);

	/* The ring gets the name that the driver gives its scheduler. */
	return gpu_send(
		decoding, raw, fields[ID],
		(struct gpu_event){
			.family = GPU_MSM,
			.stage = (u8)stage,
			.ring = gpu_numbered(decoding, "ring", gpu_number(raw, fields[RING])),
			.measured_ns = elapsed_ns <= UINT32_MAX ? (u32)elapsed_ns : 0 });
}

#define FIELDS "id", "ringid", "elapsed"
/* The first kernels with these events had them in the display driver's system. */
#define SYSTEMS "drm_msm_gpu|drm_msm"

static const struct record_rule rules[] = {
	{ SYSTEMS, "msm_gpu_submit", { FIELDS }, decode_submission, GPU_SUBMIT },
	{ SYSTEMS, "msm_gpu_submit_flush", { FIELDS }, decode_submission, GPU_RUN },
	{ SYSTEMS, "msm_gpu_submit_retired", { FIELDS }, decode_submission, GPU_DONE },
	{ 0 },
};

static const struct record_decoder msm_decoder = { rules };
REGISTER(record_decoders, msm_decoder);
