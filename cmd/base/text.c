// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <ctype.h>

static struct text text_after(struct text text, size_t count)
{
	return count ? (struct text){ text.ptr + count, text.len - count } : text;
}

struct text text_take_until(struct text *text, char separator)
{
	const char *found = text->len ? memchr(text->ptr, separator, text->len) : NULL;
	struct text taken = { text->ptr, found ? (size_t)(found - text->ptr) : text->len };

	*text = text_after(*text, taken.len + (found != NULL));
	return taken;
}

static unsigned int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned int)(c - '0');
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? (unsigned int)(c - 'a' + 10) : ~0U;
}

static inline bool take_digits(struct text *text, unsigned int base, u64 *value)
{
	u64 number = 0;
	size_t i;

	for (i = 0; i < text->len && digit_value(text->ptr[i]) < base; i++)
		if (__builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit_value(text->ptr[i]), &number))
			return false;
	if (!i)
		return false;
	*text = text_after(*text, i);
	*value = number;
	return true;
}

bool text_take_u64(struct text *text, u64 *value)
{
	return take_digits(text, 10, value);
}

bool text_take_s64(struct text *text, s64 *value)
{
	struct text rest = *text;
	bool negative = text_take_prefix(&rest, "-");
	u64 magnitude;

	if (!negative)
		text_take_prefix(&rest, "+");
	if (!take_digits(&rest, 10, &magnitude) || magnitude > (u64)S64_MAX + negative)
		return false;
	*value = (s64)(negative ? -magnitude : magnitude);
	*text = rest;
	return true;
}

bool text_take_hex(struct text *text, u64 *value)
{
	struct text rest = *text;

	if (!text_take_prefix(&rest, "0x"))
		text_take_prefix(&rest, "0X");
	if (!take_digits(&rest, 16, value))
		return false;
	*text = rest;
	return true;
}

struct text text_trim(struct text text)
{
	while (text.len && isspace((u8)text.ptr[0]))
		text = text_after(text, 1);
	while (text.len && isspace((u8)text.ptr[text.len - 1]))
		text.len--;
	return text;
}

int text_compare(struct text a, struct text b)
{
	size_t common = min(a.len, b.len);
	int order = common ? memcmp(a.ptr, b.ptr, common) : 0;

	return order ? order : compare(a.len, b.len);
}
