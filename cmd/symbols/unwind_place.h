/* SPDX-License-Identifier: MIT */
/* What the unwinder needs of a DSO's file at one address, in a form that a helper can send. */
#ifndef SYMBOLS_UNWIND_PLACE_H
#define SYMBOLS_UNWIND_PLACE_H

#include "symbols/cfi.h"

struct unwind_place {
	struct cfi_row *row; /* to be freed; or NULL */
	u64 function; /* where it starts; 0 if unknown */
	u8 syscall_bytes; /* the size of the instruction before, if that is a system call on x86-64 */
};

/* Only a process without privileges may call this. */
void unwind_place_put(struct elf_file *elf, u64 address, struct buf *out);

/* Takes any bytes. */
struct unwind_place unwind_place_of(struct cursor bytes);

#endif
