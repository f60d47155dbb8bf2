/* SPDX-License-Identifier: MIT */
#include "lib/core/deferred_printf.h"

#include <errno.h>
#include <stdio.h>

#include "lib/protocol/printf_spec.h"

/* A signature is the types of a format's arguments, the first in the low bits. */
#define SIGNATURE_BITS 4
#define SIGNATURE_MASK ((1u << SIGNATURE_BITS) - 1)

uint32_t tracemark_signature(const char *format)
{
	struct printf_spec spec;
	uint32_t signature = 0;
	unsigned int conversions = 0, count = 0;

	if (strnlen(format, TRACEMARK_TEXT_MAX) == TRACEMARK_TEXT_MAX)
		return SIGNATURE_NOT_DEFERRED;
	for (; (format = strchr(format, '%')); format += spec.length) {
		if (++conversions > CONVERSIONS_MAX || !printf_spec_parse(format, &spec))
			return SIGNATURE_NOT_DEFERRED;
		if (spec.type == ARGUMENT_NONE)
			continue;
		if (count == SIGNATURE_ARGUMENTS_MAX)
			return SIGNATURE_NOT_DEFERRED;
		signature |= (uint32_t)spec.type << SIGNATURE_BITS * count++;
	}
	return signature;
}

/* Like the other packers, it returns the word after what it wrote. */
uint64_t *tracemark_pack_text(uint64_t *to, const char *text, size_t length)
{
	*to++ = length;
	memcpy(to, text, length);
	return to + shm_words_for(length);
}

/* A format's strings share *room. With a precision, a string need not end in a NUL. */
static uint64_t *pack_string(uint64_t *to, const char *string, size_t precision, size_t *room)
{
	size_t length;

	if (!string)
		string = precision < strlen("(null)") ? "" : "(null)";
	length = strnlen(string, min(precision, *room + 1));
	length = utf8_truncate(string, length, *room);
	*room -= length;
	return tracemark_pack_text(to, string, length);
}

/* Writes at most PACKED_WORDS_MAX words. */
uint64_t *tracemark_pack_arguments(uint64_t *to, uint32_t signature, va_list *arguments)
{
	size_t room = TRACEMARK_TEXT_MAX;

	for (; signature; signature >>= SIGNATURE_BITS) {
		enum argument_type type = signature & SIGNATURE_MASK;
		int precision = -1;
		double real;

		/* NOLINTBEGIN(bugprone-branch-clone): each fetches another type */
		if (type == ARGUMENT_INT) {
			*to++ = (uint64_t)va_arg(*arguments, int);
		} else if (type == ARGUMENT_STRING || type == ARGUMENT_COUNTED_STRING) {
			if (type == ARGUMENT_COUNTED_STRING)
				precision = va_arg(*arguments, int);
			to = pack_string(to, va_arg(*arguments, const char *),
					 precision < 0 ? SIZE_MAX : (size_t)precision, &room);
		} else if (type == ARGUMENT_LONG) {
			*to++ = (uint64_t)va_arg(*arguments, long);
		} else if (type == ARGUMENT_UNSIGNED_LONG) {
			*to++ = va_arg(*arguments, unsigned long);
		} else if (type == ARGUMENT_LONG_LONG) {
			*to++ = va_arg(*arguments, unsigned long long);
		} else if (type == ARGUMENT_POINTER) {
			*to++ = (uintptr_t)va_arg(*arguments, void *);
		} else {
			real = va_arg(*arguments, double);
			memcpy(to++, &real, sizeof(real));
		}
		/* NOLINTEND(bugprone-branch-clone) */
	}
	return to;
}

/* The compiler checked the format where the macro stands. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Returns the length, which is at most TRACEMARK_TEXT_MAX. */
size_t tracemark_expand(const struct mark *mark, char text[EXPANSION_BYTES])
{
	int length;

	errno = mark->saved_errno;
	length = vsnprintf(text, EXPANSION_BYTES, mark->site->name, *mark->arguments);
	return length < 0 ? 0 : utf8_truncate(text, (size_t)length, TRACEMARK_TEXT_MAX);
}
