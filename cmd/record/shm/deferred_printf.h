/* SPDX-License-Identifier: MIT */
/* The formatting that a program left to the recorder. Format and arguments are untrusted. */
#ifndef RECORD_SHM_DEFERRED_PRINTF_H
#define RECORD_SHM_DEFERRED_PRINTF_H

#include "base/cursor.h"
#include "lib/protocol/shm_layout.h"
#include "trace/split_text.h"

/* What a text may take up on its way to being truncated to SHM_TEXT_MAX. */
#define TEXT_ROOM_BYTES (2 * SHM_TEXT_MAX + 64)

struct format;

/* NULL if the format has a conversion that lib/protocol/printf_spec.h does not list. free() it. */
struct format *format_compile(const char *string);

/*
 * Makes the text, with its pattern in room, which has TEXT_ROOM_BYTES. Whole, it is no longer than
 * SHM_TEXT_MAX. Too few arguments set the cursor's overrun.
 */
void format_expand(const struct format *format, struct cursor *arguments, char *room,
		   struct split_text *out);

static inline u64 take_shm_word(struct cursor *cursor)
{
	const u8 *bytes = cursor_take(cursor, sizeof(u64));
	u64 word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Copies a text of the segment to room, which has SHM_TEXT_MAX bytes. A bad one sets overrun. */
struct text take_shm_text(struct cursor *cursor, char *room);

#endif
