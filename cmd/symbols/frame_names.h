/* SPDX-License-Identifier: MIT */
/* From the addresses of a stack to sites. */
#ifndef SYMBOLS_FRAME_NAMES_H
#define SYMBOLS_FRAME_NAMES_H

#include "symbols/unwind.h"

/* A zeroed one with the first three is ready. They stay their owner's. */
struct frame_names {
	struct trace *trace;
	struct symbolizer *symbolizer;
	struct kernel *kernel; /* for its kallsyms */
	VEC(u32) sites; /* of the stack so far, innermost first */

	struct map perf_maps; /* struct perf_map by pid */
	struct map kernel_sites; /* a u32 by address */
};

void frame_names_release(struct frame_names *names);

/* These add to sites. seen_ns is as for perf_map_name(). */
void frame_names_add_kernel(struct frame_names *names, u64 address);
void frame_names_add_user(struct frame_names *names, s32 pid, s64 seen_ns,
			  const struct unwound_frame *frame);
void frame_names_add_unknown(struct frame_names *names);

/* Sees to it that the stack has a frame, and not too many. */
void frame_names_end(struct frame_names *names);

#endif
