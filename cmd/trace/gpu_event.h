/* SPDX-License-Identifier: MIT */
/*
 * What a driver's tracepoint says about a GPU job, a fence or a display.
 * These numbers are stored in .tmk files.
 */
#ifndef TRACE_GPU_EVENT_H
#define TRACE_GPU_EVENT_H

#include "base/strtab.h"

enum gpu_stage {
	GPU_SUBMIT = 0, /* by the application's thread */
	GPU_RUN = 1, /* handed to the ring */
	GPU_DONE = 2,
	GPU_FREED = 3, /* cleaned up, at some unknown time after it was done */
	GPU_FENCE_SIGNALED = 4,
	GPU_WAIT_BEGIN = 5, /* the event's thread waits for a fence or a request */
	GPU_WAIT_END = 6,
	GPU_STAGE_COUNT
};

/* Whose tracepoint it was. Unless a comment says otherwise, context and seqno name a dma_fence. */
enum gpu_family {
	GPU_DMA_FENCE = 0, /* device is the driver's name, and ring the timeline's */
	GPU_SCHEDULER = 1, /* from Linux 6.17 */
	GPU_SCHEDULER_BY_ADDRESS = 2, /* before that: the addresses of the entity and the fence */
	GPU_SCHEDULER_BY_ORDER = 3, /* the same with addresses hidden: seqno is the job's id */
	GPU_AMDGPU = 4,
	GPU_I915 = 5,
	GPU_XE = 6, /* the queue, and the address of the hardware fence */
	GPU_MSM = 7, /* seqno is the submission's id */
	GPU_V3D = 8, /* the device and queue, and a number within them */
	GPU_VIRTIO = 9, /* the device, and its fence id */
	GPU_FAMILY_COUNT
};

/* Ends the name of a ring that stands for any of several engines. */
#define GPU_VIRTUAL_RING "-virtual"

struct gpu_event {
	u64 context, seqno; /* the job's or fence's identity */
	str_id device, ring;
	u32 measured_ns; /* with GPU_DONE, how long the hardware says it took; else 0 */
	u8 stage;
	u8 family;
};

struct vblank_event {
	u32 crtc;
	u32 sequence;
};

#endif
