/* SPDX-License-Identifier: MIT */
/*
 * /proc gives a blocked thread's stack pointer and program counter, but not its frame pointer,
 * without which code that was built to use one cannot be unwound.
 */
#ifndef SYMBOLS_FRAME_SEARCH_H
#define SYMBOLS_FRAME_SEARCH_H

#include "symbols/unwind.h"

/* Looks upwards from sp for the return address of the call to frame's function. Only on x86-64. */
bool frame_search(const struct mappings *mappings, const struct stack_copy *stack, u64 sp,
		  const struct unwound_frame *frame, u64 *frame_pointer);

#endif
