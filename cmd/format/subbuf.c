// SPDX-License-Identifier: MIT
#include "format/subbuf.h"

/* An absolute stamp has 59 bits; the rest stay as they were. */
#define STAMP_MASK ((1ULL << (32 + ENTRY_DELTA_BITS)) - 1)

void subbuf_open(struct subbuf *subbuf, const struct kernel *kernel, struct text bytes)
{
	struct cursor cursor = cursor_of(bytes.ptr, bytes.len);
	u64 commit, length;

	cursor.big_endian = kernel->big_endian;
	*subbuf = (struct subbuf){ .big_endian = kernel->big_endian, .time = cursor_u64(&cursor) };
	commit = cursor_uint(&cursor, kernel->long_size);
	length = commit & SUBBUF_LENGTH_MASK;

	subbuf->at = cursor.at;
	cursor_take(&cursor, length);
	subbuf->end = cursor.at;
	subbuf->damaged = cursor.overrun;

	if (commit & SUBBUF_LOST) {
		u64 count =
			commit & SUBBUF_LOST_COUNTED ? cursor_uint(&cursor, kernel->long_size) : 0;

		subbuf->lost = count && count <= S64_MAX ? (s64)count : -1;
	}
}

/* Takes one entry, and returns whether it is a record. */
static bool take_entry(struct subbuf *subbuf, struct cursor *cursor, struct record *record)
{
	const u8 *header = cursor_take(cursor, ENTRY_WORD);
	u32 type, delta;
	u64 word;

	if (!header)
		return false;
	entry_split(header, subbuf->big_endian, &type, &delta);
	if (type == ENTRY_PADDING && !delta) {
		cursor->at = cursor->end;
		return false;
	}

	word = type == ENTRY_LONG_DATA || type > ENTRY_DATA_MAX ? cursor_u32(cursor) : 0;
	if (type == ENTRY_TIME_STAMP) {
		subbuf->time = (subbuf->time & ~STAMP_MASK) | word << ENTRY_DELTA_BITS | delta;
		return false;
	}
	subbuf->time += delta;
	if (type == ENTRY_TIME_EXTEND) {
		subbuf->time += word << ENTRY_DELTA_BITS;
		return false;
	}

	/* A length below one word wraps around, and so overruns. */
	word = type == ENTRY_LONG_DATA || type == ENTRY_PADDING ? word - ENTRY_WORD :
								  type * ENTRY_WORD;
	record->data = cursor_take(cursor, word);
	record->size = (u32)word;
	if (type != ENTRY_PADDING && word < ENTRY_WORD)
		cursor->overrun = true;
	return type != ENTRY_PADDING && !cursor->overrun;
}

bool subbuf_next_slowly(struct subbuf *subbuf, struct record *record)
{
	struct cursor cursor = { subbuf->at, subbuf->end, subbuf->big_endian };
	bool found = false;

	while (!found && !cursor.overrun && cursor_left(&cursor))
		found = take_entry(subbuf, &cursor, record);
	subbuf->damaged |= cursor.overrun;
	subbuf->at = cursor.overrun ? cursor.end : cursor.at;
	return found;
}
