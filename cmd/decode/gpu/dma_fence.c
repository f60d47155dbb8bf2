// SPDX-License-Identifier: MIT
/* Fences: the waits and signals of every driver, and the jobs of one with no events of its own. */
#include "decode/gpu/gpu.h"

enum { ID, CONTEXT, DRIVER, TIMELINE };

static int decode_fence(struct decoding *decoding, const struct event *raw,
			const struct field *fields, int stage)
{
	/* Some drivers number a fence only when they emit it. */
	if (stage == GPU_SUBMIT && !gpu_number(raw, fields[ID]))
		return 0;
	return gpu_send(decoding, raw, fields[ID],
			(struct gpu_event){ .family = GPU_DMA_FENCE,
					    .stage = (u8)stage,
					    .context = gpu_number(raw, fields[CONTEXT]),
					    .device = gpu_string(decoding, raw, fields[DRIVER]),
					    .ring = gpu_string(decoding, raw, fields[TIMELINE]) });
}

#define FIELDS "seqno", "context", "driver", "timeline"
/* What was converted from text has the old names in the new system. */
#define OLD_SYSTEMS "fence|dma_fence"

static const struct record_rule rules[] = {
	{ "dma_fence", "dma_fence_init", { FIELDS }, decode_fence, GPU_SUBMIT },
	{ "dma_fence", "dma_fence_emit", { FIELDS }, decode_fence, GPU_RUN },
	{ "dma_fence", "dma_fence_signaled", { FIELDS }, decode_fence, GPU_FENCE_SIGNALED },
	{ "dma_fence", "dma_fence_wait_start", { FIELDS }, decode_fence, GPU_WAIT_BEGIN },
	{ "dma_fence", "dma_fence_wait_end", { FIELDS }, decode_fence, GPU_WAIT_END },
	/* Their names before Linux 4.10. */
	{ OLD_SYSTEMS, "fence_init", { FIELDS }, decode_fence, GPU_SUBMIT },
	{ OLD_SYSTEMS, "fence_emit", { FIELDS }, decode_fence, GPU_RUN },
	{ OLD_SYSTEMS, "fence_signaled", { FIELDS }, decode_fence, GPU_FENCE_SIGNALED },
	{ OLD_SYSTEMS, "fence_wait_start", { FIELDS }, decode_fence, GPU_WAIT_BEGIN },
	{ OLD_SYSTEMS, "fence_wait_end", { FIELDS }, decode_fence, GPU_WAIT_END },
	{ 0 },
};

static const struct record_decoder dma_fence_decoder = { rules };
REGISTER(record_decoders, dma_fence_decoder);
