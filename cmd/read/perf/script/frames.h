/* SPDX-License-Identifier: MIT */
/* From the frames that "perf script" prints for an event to one of the trace's stacks. */
#ifndef READ_PERF_SCRIPT_FRAMES_H
#define READ_PERF_SCRIPT_FRAMES_H

#include "read/perf/script/line.h"

struct printed_frame {
	struct site site;
	u64 address;
	bool is_inlined;
};

/* A zeroed one with the first two is ready. */
struct script_frames {
	struct trace *trace;
	struct stack_store *stacks;
	VEC(struct printed_frame) frames; /* innermost first */
	VEC(u32) sites;
};

void script_frames_add(struct script_frames *frames, const struct script_frame *frame);
void script_frames_set_source(struct script_frames *frames, const struct script_source *source);

/* Returns the stack, or 0 if there are no frames, and starts afresh. */
u32 script_frames_take(struct script_frames *frames);
void script_frames_release(struct script_frames *frames);

#endif
