// SPDX-License-Identifier: MIT
#include "record/shm/deferred_printf.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "lib/protocol/printf_spec.h"
#include "lib/protocol/shm_layout.h"
#include "lib/protocol/utf8_truncate.h"

#define SPECIFIER_BYTES sizeof("%-+ #099.99llx")

/* Some literal text, then one conversion. */
struct piece {
	struct text literal;
	struct printf_spec spec;
	char specifier[SPECIFIER_BYTES]; /* rebuilt by us, for the type that we pass */
};

struct format {
	struct text tail; /* after the last conversion */
	size_t count;
	struct piece pieces[CONVERSIONS_MAX];
};

static bool is_integer(char letter)
{
	return printf_spec_is_one_of(letter, "diuoxX");
}

/* string must outlive the result. */
struct format *format_compile(const char *string)
{
	struct format *format = xnew(struct format);
	const char *percent;

	while ((percent = strchr(string, '%'))) {
		struct piece *piece = &format->pieces[format->count];
		const struct printf_spec *spec;

		if (format->count++ == CONVERSIONS_MAX ||
		    !printf_spec_parse(percent, &piece->spec)) {
			free(format);
			return NULL;
		}
		spec = &piece->spec;
		piece->literal = (struct text){ string, (size_t)(percent - string) };
		snprintf(piece->specifier, sizeof(piece->specifier), "%.*s%s%c",
			 (int)spec->style_length, percent, is_integer(spec->letter) ? "ll" : "",
			 spec->letter);
		string = percent + spec->length;
	}
	format->tail = text_of(string);
	return format;
}

void take_shm_text(struct cursor *cursor, struct buf *out)
{
	u64 length = take_shm_word(cursor);
	const u8 *bytes = NULL;

	if (length <= SHM_TEXT_MAX)
		bytes = cursor_take(cursor, shm_words_for(length) * sizeof(u64));
	if (bytes)
		buf_put(out, bytes, length);
	else
		cursor->overrun = true;
}

/* The program widened its argument with its sign; this undoes that as printf would. */
static u64 narrow(u64 word, const struct printf_spec *spec, bool is_signed)
{
	unsigned int unused_bits = 64 - (32 >> spec->narrowings);

	if (spec->type != ARGUMENT_INT)
		return word;
	word <<= unused_bits;
	return is_signed ? (u64)((s64)word >> unused_bits) : word >> unused_bits;
}

static void put_decimal(struct buf *out, u64 value, bool is_signed)
{
	char digits[sizeof("-18446744073709551615")];
	char *end = digits + sizeof(digits), *first = end;
	bool negative = is_signed && (s64)value < 0;

	if (negative)
		value = -value;
	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	if (negative)
		*--first = '-';
	buf_put(out, first, (size_t)(end - first));
}

/* A specifier is made only of what printf_spec_parse() accepted. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static void put_number(struct buf *out, const struct piece *piece, u64 word)
{
	const struct printf_spec *spec = &piece->spec;
	bool is_signed = spec->letter == 'd' || spec->letter == 'i';
	double real;

	if ((is_signed || spec->letter == 'u') && spec->style_length == 1) {
		put_decimal(out, narrow(word, spec, is_signed), is_signed);
	} else if (spec->type == ARGUMENT_DOUBLE) {
		memcpy(&real, &word, sizeof(real));
		buf_printf(out, piece->specifier, real);
	} else if (spec->letter == 'p') {
		buf_printf(out, piece->specifier, (void *)(uintptr_t)word);
	} else if (spec->letter == 'c') {
		buf_printf(out, piece->specifier, (int)(u8)word);
	} else {
		buf_printf(out, piece->specifier, narrow(word, spec, is_signed));
	}
}

static void put_string(struct buf *out, const struct piece *piece, struct cursor *arguments)
{
	struct buf string = { 0 };

	if (piece->spec.style_length == 1) {
		take_shm_text(arguments, out);
		return;
	}
	take_shm_text(arguments, &string);
	buf_printf(out, piece->specifier, buf_string(&string));
	buf_release(&string);
}

bool format_expand(const struct format *format, struct cursor *arguments, struct buf *out)
{
	out->len = 0;
	for (const struct piece *piece = format->pieces; piece < format->pieces + format->count;
	     piece++) {
		buf_put_text(out, piece->literal);
		if (piece->spec.letter == '%')
			buf_put_byte(out, '%');
		else if (piece->spec.letter == 's')
			put_string(out, piece, arguments);
		else
			put_number(out, piece, take_shm_word(arguments));
	}
	buf_put_text(out, format->tail);
	out->len = utf8_truncate(out->data, out->len, SHM_TEXT_MAX);
	return !arguments->overrun;
}
