/* SPDX-License-Identifier: MIT */
/* From the addresses of a stack to sites, in a trace of the namer's own. */
#ifndef RECORD_SAMPLE_FRAME_NAMES_H
#define RECORD_SAMPLE_FRAME_NAMES_H

#include "record/sample/protocol.h"
#include "symbols/unwind.h"

struct frame_names {
	struct trace *trace;
	VEC(u32) sites; /* of the stack so far, innermost first */

	struct symbolizer *symbolizer;
	struct map dsos; /* ours, by the unwinder's */
	struct map perf_maps; /* struct perf_map by pid */
	int kallsyms_fd; /* until it has been read */
	struct kernel *kernel;
	struct map kernel_sites; /* a u32 by address */
};

void frame_names_init(struct frame_names *names, int kallsyms_fd,
		      struct symbolizer_options options);
void frame_names_release(struct frame_names *names);

/* These add to sites. */
void frame_names_add_kernel_chain(struct frame_names *names, struct text chain);
void frame_names_add_kernel_text(struct frame_names *names, struct text proc_stack);
void frame_names_add_user(struct frame_names *names, const struct stack_origin *origin,
			  const struct unwound_frame *frame);

/* Takes one of the unwinder's, which no later frame will be in. */
void frame_names_close_dso(struct frame_names *names, const struct dso *unwinders);

/* Sees to it that the stack has a frame, and fits in a message. */
void frame_names_end(struct frame_names *names);

#endif
