/* SPDX-License-Identifier: MIT */
/* The formatting that a program left to the recorder. Format and arguments are untrusted. */
#ifndef RECORD_SHM_DEFERRED_PRINTF_H
#define RECORD_SHM_DEFERRED_PRINTF_H

#include "base/buf.h"
#include "base/cursor.h"

struct format;

/* NULL if the format has a conversion that lib/protocol/printf_spec.h does not list. free() it. */
struct format *format_compile(const char *string);

/* Replaces the contents of out. False if the arguments fall short. */
bool format_expand(const struct format *format, struct cursor *arguments, struct buf *out);

static inline u64 take_shm_word(struct cursor *cursor)
{
	const u8 *bytes = cursor_take(cursor, sizeof(u64));
	u64 word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Appends a text of the segment to out; a bad one sets the cursor's overrun. */
void take_shm_text(struct cursor *cursor, struct buf *out);

#endif
