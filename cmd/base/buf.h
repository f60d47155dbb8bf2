/* SPDX-License-Identifier: MIT */
/* A growable byte buffer. A zeroed one is empty; set len to 0 to reuse it. */
#ifndef BASE_BUF_H
#define BASE_BUF_H

#include <stdarg.h>

#include "base/text.h"

struct buf {
	char *data;
	size_t len;
	size_t capacity;
};

void buf_grow(struct buf *buf, size_t extra);
void buf_release(struct buf *buf);
void buf_printf(struct buf *buf, const char *format, ...) printf_like(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) printf_like(2, 0);
void buf_put_integer(struct buf *buf, s64 value); /* as "%lld" would, but faster */

#define INTEGER_BYTES_MAX (sizeof("-9223372036854775808") - 1)

/* The same, into room that was reserved. Returns the byte after it. */
char *store_integer(char *to, s64 value);

/* Adds to a list such as "a, b" that is all of the buffer. */
void buf_put_listed(struct buf *buf, const char *item);

/* The contents with a NUL after them, valid until the buffer changes. */
const char *buf_string(struct buf *buf);

/* Room for size more bytes, which the caller writes and then adds to len. */
static inline char *buf_reserve(struct buf *buf, size_t size)
{
	if (unlikely(buf->capacity - buf->len <= size))
		buf_grow(buf, size);
	return buf->data + buf->len;
}

static inline void buf_put(struct buf *buf, const void *data, size_t size)
{
	char *to = buf_reserve(buf, size);

	if (size)
		memcpy(to, data, size);
	buf->len += size;
}

static inline void buf_put_byte(struct buf *buf, u8 byte)
{
	*buf_reserve(buf, 1) = (char)byte;
	buf->len++;
}

static inline void buf_put_text(struct buf *buf, struct text text)
{
	buf_put(buf, text.ptr, text.len);
}

static inline void buf_put_string(struct buf *buf, const char *string)
{
	buf_put(buf, string, strlen(string));
}

/* The low size bytes of value, least significant first. */
static inline void buf_put_le(struct buf *buf, u64 value, size_t size)
{
	for (; size; size--, value >>= 8)
		buf_put_byte(buf, (u8)value);
}

#define VARINT_BYTES_MAX 10

/* LEB128, as in protobuf, into room that was reserved. Returns the byte after it. */
static inline char *store_varint(char *to, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to++ = (char)value;
	return to;
}

static inline void buf_put_varint(struct buf *buf, u64 value)
{
	char *start = buf_reserve(buf, VARINT_BYTES_MAX), *end = store_varint(start, value);

	buf->len += (size_t)(end - start);
}

static inline struct text buf_text(const struct buf *buf)
{
	return (struct text){ buf->data ? buf->data : "", buf->len };
}

#endif
