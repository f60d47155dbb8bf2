/* SPDX-License-Identifier: MIT */
/* What a driver's tracepoint says about a GPU job, a fence or a display. */
#ifndef TRACE_GPU_EVENT_H
#define TRACE_GPU_EVENT_H

#include "base/strtab.h"

enum gpu_stage {
	GPU_SUBMIT, /* by the application's thread */
	GPU_RUN, /* handed to the ring */
	GPU_START, /* on the hardware, where the driver knows */
	GPU_DONE,
	GPU_FENCE_SIGNALED,
	GPU_WAIT_BEGIN, /* the event's thread waits for a fence or a request */
	GPU_WAIT_END,
};

struct gpu_event {
	u64 context, seqno; /* the job's or fence's identity */
	str_id device, ring;
	u8 stage;
};

struct vblank_event {
	u32 crtc;
	u32 sequence;
};

#endif
