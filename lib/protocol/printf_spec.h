/* SPDX-License-Identifier: MIT */
/*
 * The printf conversions that a recorder carries out on a program's behalf. The
 * recorder may be root, so both sides accept this list and nothing else: no %n,
 * no positions, no wide strings, no large or variable widths.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_PRINTF_SPEC_H
#define TRACEMARK_LIB_PROTOCOL_PRINTF_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define CONVERSIONS_MAX 16 /* in one format, %% included */
#define CONVERSION_FLAGS_MAX 5
#define CONVERSION_DIGITS_MAX 2 /* of a width or a precision */

/* What va_arg() must fetch. */
enum argument_type {
	ARGUMENT_NONE, /* %% */
	ARGUMENT_INT,
	ARGUMENT_LONG,
	ARGUMENT_UNSIGNED_LONG,
	ARGUMENT_LONG_LONG,
	ARGUMENT_POINTER,
	ARGUMENT_DOUBLE,
	ARGUMENT_STRING,
	ARGUMENT_COUNTED_STRING, /* %.*s: an int, then the string */
};

struct conversion {
	size_t length; /* of all of it, from the % on */
	size_t style_length; /* of the %, the flags, the width and a numeric precision */
	enum argument_type type;
	int narrowings; /* 1 for h, 2 for hh */
	char letter;
};

static inline bool conversion_is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static inline const char *conversion_skip(const char *at, const char *set, size_t most)
{
	for (; most && conversion_is_one_of(*at, set); most--)
		at++;
	return at;
}

/* Reads a length modifier, as the type of a signed integer. */
static inline const char *conversion_take_size(const char *at, struct conversion *out)
{
	const char *end = conversion_skip(at, "h", 2);

	out->narrowings = (int)(end - at);
	out->type = ARGUMENT_INT;
	if (out->narrowings)
		return end;
	if (at[0] == 'j' || (at[0] == 'l' && at[1] == 'l')) {
		out->type = ARGUMENT_LONG_LONG;
		return at + (at[0] == 'j' ? 1 : 2);
	}
	if (conversion_is_one_of(at[0], "lzt")) {
		out->type = ARGUMENT_LONG;
		return at + 1;
	}
	return at;
}

/* Parses the conversion that starts at percent, in a C string. False if it is not on the list. */
static inline bool conversion_parse(const char *percent, struct conversion *out)
{
	const char *at = conversion_skip(percent + 1, "-+ #0", CONVERSION_FLAGS_MAX);
	bool counted, has_precision, has_size;
	const char *letter;

	at = conversion_skip(at, "0123456789", CONVERSION_DIGITS_MAX);
	counted = at[0] == '.' && at[1] == '*';
	has_precision = at[0] == '.' && !counted;
	if (has_precision)
		at = conversion_skip(at + 1, "0123456789", CONVERSION_DIGITS_MAX);
	out->style_length = (size_t)(at - percent);
	if (counted)
		at += 2;
	letter = conversion_take_size(at, out);
	has_size = letter != at;
	out->letter = *letter;
	out->length = (size_t)(letter + 1 - percent);

	if (*letter == 's') {
		out->type = counted ? ARGUMENT_COUNTED_STRING : ARGUMENT_STRING;
		return !has_size && !has_precision;
	}
	if (counted)
		return false;
	if (conversion_is_one_of(*letter, "uoxX") && out->type == ARGUMENT_LONG)
		out->type = ARGUMENT_UNSIGNED_LONG;
	if (conversion_is_one_of(*letter, "diuoxX"))
		return true;
	if (conversion_is_one_of(*letter, "aAeEfFgG")) {
		out->type = ARGUMENT_DOUBLE;
		return !has_size || (*at == 'l' && letter == at + 1);
	}
	if (*letter == '%') {
		out->type = ARGUMENT_NONE;
		return out->length == 2;
	}
	if (*letter == 'p')
		out->type = ARGUMENT_POINTER;
	return conversion_is_one_of(*letter, "cp") && !has_size && !has_precision;
}

#endif
