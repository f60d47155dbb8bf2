// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"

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

bool text_is_one_of(struct text text, const char *alternatives)
{
	for (struct text rest = text_of(alternatives); rest.len;) {
		if (text_equal(text, text_take_until(&rest, '|')))
			return true;
	}
	return false;
}

struct text text_take_word(struct text *text)
{
	struct text word;

	*text = text_trim(*text);
	word = (struct text){ text->ptr, 0 };
	while (word.len < text->len && !isspace((u8)word.ptr[word.len]))
		word.len++;
	*text = text_after(*text, word.len);
	return word;
}

struct text text_take_name(struct text *text)
{
	struct text name = { text->ptr, 0 };

	while (name.len < text->len &&
	       (isalnum((u8)name.ptr[name.len]) || name.ptr[name.len] == '_'))
		name.len++;
	*text = text_after(*text, name.len);
	return name;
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

bool text_take_number(struct text *text, u64 *value)
{
	struct text rest = *text;

	return text_take_prefix(&rest, "0x") ? text_take_hex(text, value) :
					       text_take_u64(text, value);
}

bool text_take_id(struct text *text, s32 *id)
{
	struct text rest = *text;
	u64 value;

	if (!take_digits(&rest, 10, &value) || value > INT32_MAX)
		return false;
	*id = (s32)value;
	*text = rest;
	return true;
}

static s64 take_fraction(struct text *text, s64 unit)
{
	s64 fraction = 0;

	for (; text->len && isdigit((u8)*text->ptr); text_skip(text, 1)) {
		unit /= 10;
		fraction += (*text->ptr - '0') * unit;
	}
	return fraction;
}

bool text_take_decimal(struct text *text, s64 unit, s64 *value)
{
	struct text rest = *text;
	bool negative = text_take_prefix(&rest, "-");
	u64 whole = 0;
	s64 scaled;

	if (!negative)
		text_take_prefix(&rest, "+");
	if (!text_take_u64(&rest, &whole) &&
	    !(rest.len > 1 && rest.ptr[0] == '.' && isdigit((u8)rest.ptr[1])))
		return false;
	if (__builtin_mul_overflow(whole, unit, &scaled))
		return false;
	if (text_take_prefix(&rest, ".") &&
	    __builtin_add_overflow(scaled, take_fraction(&rest, unit), &scaled))
		return false;
	*value = negative ? -scaled : scaled;
	*text = rest;
	return true;
}

bool text_to_real(struct text text, double *value)
{
	char *string = xmemdup(text.ptr, text.len), *end;
	bool is_whole;

	*value = strtod(string, &end);
	is_whole = text.len && end == string + text.len;
	free(string);
	return is_whole && isfinite(*value);
}

struct text text_trim(struct text text)
{
	while (text.len && isspace((u8)text.ptr[0]))
		text = text_after(text, 1);
	while (text.len && isspace((u8)text.ptr[text.len - 1]))
		text.len--;
	return text;
}

struct text text_base_name(struct text path)
{
	const char *slash = path.len ? memrchr(path.ptr, '/', path.len) : NULL;

	if (slash)
		text_skip(&path, (size_t)(slash + 1 - path.ptr));
	return path;
}

int text_compare(struct text a, struct text b)
{
	size_t common = min(a.len, b.len);
	int order = common ? memcmp(a.ptr, b.ptr, common) : 0;

	return order ? order : compare(a.len, b.len);
}
