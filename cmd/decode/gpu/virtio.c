// SPDX-License-Identifier: MIT
/* virtio-gpu. A command with a fence is a job, which the host has as soon as it is queued. */
#include "decode/gpu/gpu.h"

enum { ID, DEVICE, COMMAND_FLAGS };

#define COMMAND_HAS_FENCE BIT(0)

static int decode_command(struct decoding *decoding, const struct event *raw,
			  const struct field *fields, int stage)
{
	struct gpu_event gpu = { .family = GPU_VIRTIO, .stage = (u8)stage };
	int ret;

	if (!(gpu_number(raw, fields[COMMAND_FLAGS]) & COMMAND_HAS_FENCE))
		return 0;
	gpu.context = gpu_number(raw, fields[DEVICE]);
	gpu.device = gpu_numbered(decoding, "virtio", gpu.context);
	/* The only other queue is the cursor's, which takes no fences. */
	gpu.ring = trace_intern(decoding->trace, text_of("control"));

	ret = gpu_send(decoding, raw, fields[ID], gpu);
	if (ret || stage != GPU_SUBMIT)
		return ret;
	gpu.stage = GPU_RUN;
	return gpu_send(decoding, raw, fields[ID], gpu);
}

#define FIELDS "fence_id", "dev", "flags"

static const struct record_rule rules[] = {
	{ "virtio_gpu", "virtio_gpu_cmd_queue", { FIELDS }, decode_command, GPU_SUBMIT },
	{ "virtio_gpu", "virtio_gpu_cmd_response", { FIELDS }, decode_command, GPU_DONE },
	{ 0 },
};

static const struct record_decoder virtio_decoder = { rules };
REGISTER(record_decoders, virtio_decoder);
