/* SPDX-License-Identifier: MIT */
/* From a thread's registers and a copy of its stack to the addresses of its calls. */
#ifndef SYMBOLS_UNWIND_H
#define SYMBOLS_UNWIND_H

#include "symbols/mappings.h"
#include "symbols/registers.h"

#define UNWOUND_FRAMES_MAX 256

struct unwound_frame {
	struct dso_address at; /* with no DSO, a run-time address in anonymous executable memory */
	u64 function; /* the address in the DSO at which the function starts; 0 if unknown */
	enum address_kind kind;
};

/* A zeroed one is ready. */
struct unwinder {
	struct map places; /* struct unwind_place by DSO and address */
};

/*
 * Fills frames, innermost first, and returns how many. It stops at an address that is in no
 * executable mapping, so what a corrupt stack holds is never given out.
 */
size_t unwind(struct unwinder *unwinder, const struct mappings *mappings,
	      struct registers registers, const struct stack_copy *stack,
	      struct unwound_frame *frames, size_t capacity);

/* The frame for an address that the kernel has found by frame pointers. False if it is unmapped. */
bool unwind_locate(struct unwinder *unwinder, const struct mappings *mappings, u64 pc,
		   bool is_return, struct unwound_frame *frame);

void unwinder_release(struct unwinder *unwinder);

#endif
