/* SPDX-License-Identifier: MIT */
/*
 * From a thread's registers and a copy of its stack to the addresses of its calls. This parses
 * ELF files, so it is for a process without privileges, whose symbolizer has opens_here.
 */
#ifndef SYMBOLS_UNWIND_H
#define SYMBOLS_UNWIND_H

#include "symbols/mappings.h"
#include "symbols/registers.h"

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

void unwinder_release(struct unwinder *unwinder);

#endif
