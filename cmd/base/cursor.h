/* SPDX-License-Identifier: MIT */
/*
 * Bounds-checked reading of untrusted bytes. A read past the end gives zero
 * and sets overrun for good, so a parser may check once per record.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include "base/text.h"

struct cursor {
	const u8 *at;
	const u8 *end;
	bool big_endian;
	bool overrun;
};

static inline struct cursor cursor_of(const void *data, size_t size)
{
	const u8 *start = data ? data : "";

	return (struct cursor){ .at = start, .end = start + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* The next size bytes, or NULL if there are fewer. */
static inline const u8 *cursor_take(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor->at;

	if (unlikely(size > cursor_left(cursor))) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += size;
	return start;
}

/* An unsigned integer of 1 to 8 bytes at any alignment; the caller checked the bounds. */
static inline u64 load_uint(const void *data, size_t size, bool big_endian)
{
	u64 value = 0;

	memcpy(&value, data, size);
	if (big_endian == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__))
		value = __builtin_bswap64(value);
	return big_endian ? value >> (64 - 8 * size) : value;
}

static inline u64 cursor_uint(struct cursor *cursor, size_t size)
{
	const u8 *bytes = cursor_take(cursor, size);

	return bytes ? load_uint(bytes, size, cursor->big_endian) : 0;
}

#define cursor_u8(cursor) ((u8)cursor_uint(cursor, 1))
#define cursor_u16(cursor) ((u16)cursor_uint(cursor, 2))
#define cursor_u32(cursor) ((u32)cursor_uint(cursor, 4))
#define cursor_u64(cursor) cursor_uint(cursor, 8)

static inline u64 cursor_varint(struct cursor *cursor)
{
	u64 value = 0;

	for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		u8 byte = *cursor->at++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->overrun = true;
	return 0;
}

static inline struct text cursor_text(struct cursor *cursor, u64 size)
{
	const char *bytes = (const char *)cursor_take(cursor, size);

	return (struct text){ bytes ? bytes : "", bytes ? size : 0 };
}

/* A string that ends in a NUL, which is consumed and not returned. */
static inline struct text cursor_string(struct cursor *cursor)
{
	struct text text =
		cursor_text(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)));

	cursor_take(cursor, 1);
	return text;
}

#endif
