// SPDX-License-Identifier: MIT
#include "base/scan.h"

#include <ctype.h>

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
