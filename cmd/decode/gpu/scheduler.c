// SPDX-License-Identifier: MIT
/* gpu_scheduler, through which most drivers run their jobs. Linux 6.17 replaced its events. */
#include "decode/gpu/gpu.h"

/* context is the finished fence's from 6.17, and the address of the entity before. */
enum { ID, CONTEXT, RING, DEVICE, JOB_ID = DEVICE };

static int decode_job(struct decoding *decoding, const struct event *raw,
		      const struct field *fields, int stage)
{
	return gpu_send(decoding, raw, fields[ID],
			(struct gpu_event){ .family = GPU_SCHEDULER,
					    .stage = (u8)stage,
					    .context = gpu_number(raw, fields[CONTEXT]),
					    .device = gpu_string(decoding, raw, fields[DEVICE]),
					    .ring = gpu_string(decoding, raw, fields[RING]) });
}

/* Older kernels, such as 5.10, record only where the ring's name lies. That tells rings apart. */
static str_id old_ring_name(struct decoding *decoding, const struct event *raw, struct field name)
{
	if (!name.present || field_text(&raw->record, name).ptr)
		return gpu_string(decoding, raw, name);
	return gpu_numbered(decoding, "ring@", (u32)gpu_number(raw, name));
}

/* Soon after boot the kernel's text has "(____ptrval____)" for every address. */
static int send_by_order(struct decoding *decoding, const struct event *raw,
			 const struct field *fields, struct gpu_event gpu)
{
	trace_warn(
		decoding->trace,
		"the kernel hid the addresses of GPU jobs, so their ends are matched by order, which is right only with one busy ring");
	gpu.family = GPU_SCHEDULER_BY_ORDER;
	gpu.context = gpu.ring;
	return gpu_send(decoding, raw, fields[gpu.stage == GPU_DONE ? ID : JOB_ID], gpu);
}

static int decode_old_job(struct decoding *decoding, const struct event *raw,
			  const struct field *fields, int stage)
{
	struct gpu_event gpu = { .family = GPU_SCHEDULER_BY_ADDRESS,
				 .stage = (u8)stage,
				 .context = gpu_number(raw, fields[CONTEXT]),
				 .ring = old_ring_name(decoding, raw, fields[RING]) };

	if (fields[ID].present && !gpu_number(raw, fields[ID]))
		return send_by_order(decoding, raw, fields, gpu);
	return gpu_send(decoding, raw, fields[ID], gpu);
}

#define FIELDS "fence_seqno", "fence_context", "name", "dev"
#define OLD_FIELDS "fence", "entity", "name", "id"

static const struct record_rule rules[] = {
	{ "gpu_scheduler", "drm_sched_job_queue", { FIELDS }, decode_job, GPU_SUBMIT },
	{ "gpu_scheduler", "drm_sched_job_run", { FIELDS }, decode_job, GPU_RUN },
	{ "gpu_scheduler", "drm_sched_job_done", { FIELDS }, decode_job, GPU_DONE },
	{ "gpu_scheduler", "drm_sched_job", { OLD_FIELDS }, decode_old_job, GPU_SUBMIT },
	{ "gpu_scheduler", "drm_run_job", { OLD_FIELDS }, decode_old_job, GPU_RUN },
	{ "gpu_scheduler", "drm_sched_process_job", { OLD_FIELDS }, decode_old_job, GPU_DONE },
	{ 0 },
};

static const struct record_decoder scheduler_decoder = { rules };
REGISTER(record_decoders, scheduler_decoder);
