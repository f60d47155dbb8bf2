// SPDX-License-Identifier: MIT
/*
 * The Raspberry Pi's GPU. It numbers a job as it runs it, so only the scheduler knows who
 * sent it.
 */
#include "decode/gpu/gpu.h"

enum { ID, DEVICE, IS_RENDER };
enum v3d_queue { BIN, RENDER, TFU, CSD, QUEUE_COUNT };

/* As the driver names its schedulers. */
static const char *const queue_names[] = { "v3d_bin", "v3d_render", "v3d_tfu", "v3d_csd" };

static int send_job(struct decoding *decoding, const struct event *raw, const struct field *fields,
		    enum v3d_queue queue, enum gpu_stage stage)
{
	u64 device = gpu_number(raw, fields[DEVICE]);

	return gpu_send(decoding, raw, fields[ID],
			(struct gpu_event){ .family = GPU_V3D,
					    .stage = (u8)stage,
					    .context = device * QUEUE_COUNT + queue,
					    .device = gpu_numbered(decoding, "", device),
					    .ring = trace_intern(decoding->trace,
								 text_of(queue_names[queue])) });
}

static int decode_run(struct decoding *decoding, const struct event *raw,
		      const struct field *fields, int queue)
{
	if (gpu_number(raw, fields[IS_RENDER]))
		queue = RENDER;
	return send_job(decoding, raw, fields, queue, GPU_RUN);
}

static int decode_interrupt(struct decoding *decoding, const struct event *raw,
			    const struct field *fields, int queue)
{
	return send_job(decoding, raw, fields, queue, GPU_DONE);
}

#define FIELDS "seqno", "dev", "is_render"

static const struct record_rule rules[] = {
	{ "v3d", "v3d_submit_cl", { FIELDS }, decode_run, BIN },
	{ "v3d", "v3d_submit_tfu", { FIELDS }, decode_run, TFU },
	{ "v3d", "v3d_submit_csd", { FIELDS }, decode_run, CSD },
	{ "v3d", "v3d_bcl_irq", { FIELDS }, decode_interrupt, BIN },
	{ "v3d", "v3d_rcl_irq", { FIELDS }, decode_interrupt, RENDER },
	{ "v3d", "v3d_tfu_irq", { FIELDS }, decode_interrupt, TFU },
	{ "v3d", "v3d_csd_irq", { FIELDS }, decode_interrupt, CSD },
	{ 0 },
};

static const struct record_decoder v3d_decoder = { rules };
REGISTER(record_decoders, v3d_decoder);
