/* SPDX-License-Identifier: MIT */
/*
 * Call frame information: how to get from a function's registers to its caller's.
 *
 * libdw finds and interprets the tables. Its own unwinder is not used, because it wants a Dwfl
 * for each process and interprets the tables anew for every frame of every stack.
 */
#ifndef SYMBOLS_CFI_H
#define SYMBOLS_CFI_H

#include "symbols/elf_file.h"
#include "symbols/registers.h"

/* The rules for one address. */
struct cfi_row;

enum cfi_outcome {
	CFI_CALLER, /* the caller's pc is a return address */
	CFI_INTERRUPTED, /* it is where a signal came */
	CFI_OUTERMOST,
	CFI_FAILED, /* a register is unknown, or the stack's copy is too short */
};

/* NULL if the file has none. free() it, before the file is closed. */
struct cfi_row *cfi_row_at(struct elf_file *elf, u64 address);

/* Replaces the registers by the caller's, unless it fails. */
enum cfi_outcome cfi_step(const struct cfi_row *row, const struct stack_copy *stack,
			  struct registers *registers);

/* Whether the row finds the frame by the frame pointer, as against the stack pointer. */
bool cfi_uses_frame_pointer(const struct cfi_row *row);

#endif
