// SPDX-License-Identifier: MIT
/*
 * i915's requests. The in and out events need a kernel built with
 * CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS. Without them a request has no run, and
 * its end is known only if its fence signals.
 */
#include <stdio.h>

#include "decode/gpu/gpu.h"

enum { ID, CONTEXT, DEVICE, RING, CLASS, INSTANCE, COMPLETED };

/* The events have the classes of the driver's interface, not those of the hardware. */
static const char *const engine_classes[] = { "rcs", "bcs", "vcs", "vecs", "ccs" };

/* I915_ENGINE_CLASS_INVALID_VIRTUAL: any engine of the class that is free. */
#define VIRTUAL_INSTANCE 0xfffe

/* Older kernels give a ring's number alone, and its meaning changed between them. */
static str_id engine_name(struct decoding *decoding, const struct event *raw,
			  const struct field *fields)
{
	u64 class = gpu_number(raw, fields[CLASS]), instance = gpu_number(raw, fields[INSTANCE]);
	const char *prefix = class < ARRAY_SIZE(engine_classes) ? engine_classes[class] : "engine";
	char name[32];

	if (!fields[CLASS].present)
		return gpu_numbered(decoding, "", gpu_number(raw, fields[RING]));
	if (instance != VIRTUAL_INSTANCE)
		return gpu_numbered(decoding, prefix, instance);
	snprintf(name, sizeof(name), "%s" GPU_VIRTUAL_RING, prefix);
	return trace_intern(decoding->trace, text_of(name));
}

static int decode_request(struct decoding *decoding, const struct event *raw,
			  const struct field *fields, int stage)
{
	/* A request that was preempted goes out unfinished, and comes in again. */
	if (fields[COMPLETED].present && !gpu_number(raw, fields[COMPLETED]))
		return 0;
	return gpu_send(decoding, raw, fields[ID],
			(struct gpu_event){ .family = GPU_I915,
					    .stage = (u8)stage,
					    .context = gpu_number(raw, fields[CONTEXT]),
					    .device = gpu_numbered(decoding, "",
								   gpu_number(raw, fields[DEVICE])),
					    .ring = engine_name(decoding, raw, fields) });
}

/* The interrupt that wakes waiters. Its seqno is the engine's and names no request. */
static int decode_notify(struct decoding *decoding, const struct event *raw,
			 const struct field *fields, int stage)
{
	return gpu_send(decoding, raw, fields[ID],
			(struct gpu_event){
				.family = GPU_I915, .stage = (u8)stage, .context = UINT32_MAX });
}

#define FIELDS "seqno", "ctx", "dev", "ring", "class", "instance", "completed"

static const struct record_rule rules[] = {
	{ "i915", "i915_request_add", { FIELDS }, decode_request, GPU_SUBMIT },
	{ "i915", "i915_request_in", { FIELDS }, decode_request, GPU_RUN },
	{ "i915", "i915_request_out", { FIELDS }, decode_request, GPU_DONE },
	{ "i915", "i915_request_retire", { FIELDS }, decode_request, GPU_FREED },
	{ "i915", "i915_request_wait_begin", { FIELDS }, decode_request, GPU_WAIT_BEGIN },
	{ "i915", "i915_request_wait_end", { FIELDS }, decode_request, GPU_WAIT_END },
	{ "i915", "intel_engine_notify", { FIELDS }, decode_notify, GPU_FENCE_SIGNALED },
	/* Their names before Linux 4.17. */
	{ "i915", "i915_gem_request_add", { FIELDS }, decode_request, GPU_SUBMIT },
	{ "i915", "i915_gem_request_in", { FIELDS }, decode_request, GPU_RUN },
	{ "i915", "i915_gem_request_out", { FIELDS }, decode_request, GPU_DONE },
	{ "i915", "i915_gem_request_retire", { FIELDS }, decode_request, GPU_FREED },
	{ "i915", "i915_gem_request_wait_begin", { FIELDS }, decode_request, GPU_WAIT_BEGIN },
	{ "i915", "i915_gem_request_wait_end", { FIELDS }, decode_request, GPU_WAIT_END },
	{ 0 },
};

static const struct record_decoder i915_decoder = { rules };
REGISTER(record_decoders, i915_decoder);
