// SPDX-License-Identifier: MIT
#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

/* There is always a byte to spare, for buf_string()'s NUL. */
void buf_grow(struct buf *buf, size_t extra)
{
	buf->capacity = max(buf->len + extra + 1, buf->capacity + buf->capacity / 2 + 32);
	buf->data = xrealloc(buf->data, buf->capacity, 1);
}

void buf_release(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	char *to = buf_reserve(buf, 0);
	size_t room = buf->capacity - buf->len;
	va_list again;
	int len;

	va_copy(again, args);
	len = vsnprintf(to, room, format, args);
	if (len >= 0 && (size_t)len >= room)
		vsnprintf(buf_reserve(buf, (size_t)len), (size_t)len + 1, format, again);
	va_end(again);
	buf->len += (size_t)max(len, 0);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(buf, format, args);
	va_end(args);
}

char *store_integer(char *to, s64 value)
{
	u64 rest = value < 0 ? -(u64)value : (u64)value;
	char *end;

	if (value < 0)
		*to++ = '-';
	end = to + 1;
	for (u64 power = 10; power <= rest; power *= 10)
		end++;
	for (char *at = end; at > to; rest /= 10)
		*--at = (char)('0' + rest % 10);
	return end;
}

void buf_put_integer(struct buf *buf, s64 value)
{
	char *start = buf_reserve(buf, INTEGER_BYTES_MAX), *end = store_integer(start, value);

	buf->len += (size_t)(end - start);
}

void buf_put_listed(struct buf *buf, const char *item)
{
	if (buf->len)
		buf_put_string(buf, ", ");
	buf_put_string(buf, item);
}

const char *buf_string(struct buf *buf)
{
	*buf_reserve(buf, 0) = '\0';
	return buf->data;
}
