// SPDX-License-Identifier: MIT
/* JSON's numbers, read exactly. Unlike text_take_decimal(), this takes exponents and rounds. */
#include <ctype.h>

#include "read/chrome/parse.h"

#define EXPONENT_MAX 400

static struct text take_digits(struct text *text)
{
	struct text digits = { text->ptr, 0 };

	while (digits.len < text->len && isdigit((u8)digits.ptr[digits.len]))
		digits.len++;
	text_skip(text, digits.len);
	return digits;
}

/* Digit index of whole and fraction written together, with zeroes on both sides. */
static int digit_at(struct text whole, struct text fraction, s64 index)
{
	if (index < 0 || (u64)index >= whole.len + fraction.len)
		return 0;
	return ((u64)index < whole.len ? whole.ptr[index] : fraction.ptr[index - whole.len]) - '0';
}

bool chrome_number(struct text text, int shift, s64 *value)
{
	struct text whole, fraction = TEXT_NONE;
	s64 exponent = 0, point, result = 0;
	bool negative;

	if (!text.ptr)
		return false;
	negative = text_take_prefix(&text, "-");
	whole = take_digits(&text);
	if (text_take_prefix(&text, "."))
		fraction = take_digits(&text);
	if ((text_take_prefix(&text, "e") || text_take_prefix(&text, "E")) &&
	    !text_take_s64(&text, &exponent))
		return false;
	if (!whole.len || text.len || exponent > EXPONENT_MAX || exponent < -EXPONENT_MAX)
		return false;

	point = (s64)whole.len + exponent + shift;
	for (s64 i = 0; i < point; i++)
		if (__builtin_mul_overflow(result, 10, &result) ||
		    __builtin_add_overflow(result, digit_at(whole, fraction, i), &result))
			return false;
	if (__builtin_add_overflow(result, digit_at(whole, fraction, point) >= 5, &result))
		return false;
	*value = negative ? -result : result;
	return true;
}
