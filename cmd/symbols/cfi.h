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

/* Appends the row, unless the file has none. It has no pointers, so it may go to another process. */
void cfi_put_row(struct elf_file *elf, u64 address, struct buf *out);

/* A copy of what cfi_put_row() gave, to be freed. NULL unless it is well formed. */
struct cfi_row *cfi_row_of(struct text bytes);

/* Replaces the registers by the caller's, unless it fails. */
enum cfi_outcome cfi_step(const struct cfi_row *row, const struct stack_copy *stack,
			  struct registers *registers);

/* Whether the row finds the frame by the frame pointer, as against the stack pointer. */
bool cfi_uses_frame_pointer(const struct cfi_row *row);

#endif
