// SPDX-License-Identifier: MIT
#include "symbols/unwind_place.h"

#ifdef __x86_64__
#define SYSCALL_CODE "\x0f\x05"
#else
#define SYSCALL_CODE ""
#endif

void unwind_place_put(struct elf_file *elf, u64 address, struct buf *out)
{
	struct text before = elf_file_bytes(elf, address - strlen(SYSCALL_CODE));

	buf_put_varint(out, elf_file_function_start(elf, address));
	buf_put_byte(out, text_take_prefix(&before, SYSCALL_CODE) ? strlen(SYSCALL_CODE) : 0);
	cfi_put_row(elf, address, out);
}

struct unwind_place unwind_place_of(struct cursor bytes)
{
	struct unwind_place place = { .function = cursor_varint(&bytes) };

	place.syscall_bytes = cursor_u8(&bytes);
	place.row = cfi_row_of(cursor_text(&bytes, cursor_left(&bytes)));
	/* The index has no ends: without tables, the address is past that function. */
	if (!place.row)
		place.function = 0;
	return place;
}
