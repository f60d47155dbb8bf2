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
#define PRINTF_SPEC_FLAGS_MAX 5
#define PRINTF_SPEC_DIGITS_MAX 2 /* of a width or a precision */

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

struct printf_spec {
	size_t length; /* of all of it, from the % on */
	size_t style_length; /* of the %, the flags, the width and a numeric precision */
	enum argument_type type;
	int narrowings; /* 1 for h, 2 for hh */
	char letter;
};

static inline bool printf_spec_is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static inline const char *printf_spec_skip(const char *at, const char *set, size_t most)
{
	for (; most && printf_spec_is_one_of(*at, set); most--)
		at++;
	return at;
}

/* Reads a length modifier, as the type of a signed integer. */
static inline const char *printf_spec_take_size(const char *at, struct printf_spec *out)
{
	const char *end = printf_spec_skip(at, "h", 2);

	out->narrowings = (int)(end - at);
	out->type = ARGUMENT_INT;
	if (out->narrowings)
		return end;
	if (at[0] == 'j' || (at[0] == 'l' && at[1] == 'l')) {
		out->type = ARGUMENT_LONG_LONG;
		return at + (at[0] == 'j' ? 1 : 2);
	}
	if (printf_spec_is_one_of(at[0], "lzt")) {
		out->type = ARGUMENT_LONG;
		return at + 1;
	}
	return at;
}

/* Parses the conversion that starts at percent, in a C string. False if it is not on the list. */
static inline bool printf_spec_parse(const char *percent, struct printf_spec *out)
{
	const char *at = printf_spec_skip(percent + 1, "-+ #0", PRINTF_SPEC_FLAGS_MAX);
	bool counted, has_precision, has_size;
	const char *letter;

	at = printf_spec_skip(at, "0123456789", PRINTF_SPEC_DIGITS_MAX);
	counted = at[0] == '.' && at[1] == '*';
	has_precision = at[0] == '.' && !counted;
	if (has_precision)
		at = printf_spec_skip(at + 1, "0123456789", PRINTF_SPEC_DIGITS_MAX);
	out->style_length = (size_t)(at - percent);
	if (counted)
		at += 2;
	letter = printf_spec_take_size(at, out);
	has_size = letter != at;
	out->letter = *letter;
	out->length = (size_t)(letter + 1 - percent);

	if (*letter == 's') {
		out->type = counted ? ARGUMENT_COUNTED_STRING : ARGUMENT_STRING;
		return !has_size && !has_precision;
	}
	if (counted)
		return false;
	if (printf_spec_is_one_of(*letter, "uoxX") && out->type == ARGUMENT_LONG)
		out->type = ARGUMENT_UNSIGNED_LONG;
	if (printf_spec_is_one_of(*letter, "diuoxX"))
		return true;
	if (printf_spec_is_one_of(*letter, "aAeEfFgG")) {
		out->type = ARGUMENT_DOUBLE;
		return !has_size || (*at == 'l' && letter == at + 1);
	}
	if (*letter == '%') {
		out->type = ARGUMENT_NONE;
		return out->length == 2;
	}
	if (*letter == 'p')
		out->type = ARGUMENT_POINTER;
	return printf_spec_is_one_of(*letter, "cp") && !has_size && !has_precision;
}

#endif
