// SPDX-License-Identifier: MIT
#include "record/shm/deferred_printf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "lib/protocol/printf_spec.h"
#include "lib/protocol/utf8_truncate.h"

#define SPECIFIER_BYTES sizeof("%-+ #099.99llx")

/* Some literal text, then one conversion. */
struct piece {
	struct text literal;
	struct printf_spec spec;
	bool is_split_off; /* a plain decimal, which goes among a split text's numbers */
	char specifier[SPECIFIER_BYTES]; /* rebuilt by us, for the type that we pass */
};

struct format {
	struct text tail; /* after the last conversion */
	size_t count;
	struct piece pieces[CONVERSIONS_MAX];
	char string[]; /* with a word to spare, for copy_words() */
};

static bool is_integer(char letter)
{
	return printf_spec_is_one_of(letter, "diuoxX");
}

static bool is_signed(const struct printf_spec *spec)
{
	return spec->letter == 'd' || spec->letter == 'i';
}

struct format *format_compile(const char *string)
{
	size_t length = strnlen(string, SHM_TEXT_MAX);
	struct format *format = xcalloc(1, sizeof(*format) + length + sizeof(u64));
	bool may_have_nul = false; /* so far: it would be taken for the place of a number */
	const char *percent;

	string = memcpy(format->string, string, length);
	while ((percent = strchr(string, '%'))) {
		struct piece *piece = &format->pieces[format->count];
		const struct printf_spec *spec;

		if (format->count++ == CONVERSIONS_MAX ||
		    !printf_spec_parse(percent, &piece->spec)) {
			free(format);
			return NULL;
		}
		spec = &piece->spec;
		may_have_nul |= spec->letter == 'c';
		piece->is_split_off = (is_signed(spec) || spec->letter == 'u') &&
				      spec->style_length == 1 && !may_have_nul;
		piece->literal = (struct text){ string, (size_t)(percent - string) };
		snprintf(piece->specifier, sizeof(piece->specifier), "%.*s%s%c",
			 (int)spec->style_length, percent, is_integer(spec->letter) ? "ll" : "",
			 spec->letter);
		string = percent + spec->length;
	}
	format->tail = text_of(string);
	return format;
}

/* Most texts are short, and a call of memcpy() takes longer than these few words. */
static inline char *copy_words(char *to, const void *from, size_t length)
{
	for (size_t at = 0; at < length; at += sizeof(u64))
		memcpy(to + at, (const char *)from + at, sizeof(u64));
	return to + length;
}

inline struct text take_shm_text(struct cursor *cursor, char *room)
{
	u64 length = take_shm_word(cursor);
	const u8 *bytes = NULL;

	if (likely(length <= SHM_TEXT_MAX))
		bytes = cursor_take(cursor, shm_words_for(length) * sizeof(u64));
	if (unlikely(!bytes)) {
		cursor->overrun = true;
		return (struct text){ room, 0 };
	}
	copy_words(room, bytes, length);
	return (struct text){ room, length };
}

/* The program widened its argument with its sign; this undoes that as printf would. */
static u64 narrow(u64 word, const struct printf_spec *spec)
{
	unsigned int unused_bits = 64 - (32 >> spec->narrowings);

	if (spec->type != ARGUMENT_INT)
		return word;
	word <<= unused_bits;
	return is_signed(spec) ? (u64)((s64)word >> unused_bits) : word >> unused_bits;
}

/* A specifier is made only of what printf_spec_parse() accepted. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Like the others that put a conversion, it returns the end of at most SHM_TEXT_MAX + 1 bytes. */
static char *put_by_printf(char *to, const char *specifier, ...)
{
	va_list argument;
	int length;

	va_start(argument, specifier);
	length = vsnprintf(to, SHM_TEXT_MAX + 2, specifier, argument);
	va_end(argument);
	return to + min(max(length, 0), SHM_TEXT_MAX + 1);
}

static out_of_line char *put_number(char *to, const struct piece *piece, u64 word)
{
	const struct printf_spec *spec = &piece->spec;
	double real;

	if (spec->letter == 'p')
		return put_by_printf(to, piece->specifier, (void *)(uintptr_t)word);
	if (spec->letter == 'c')
		return put_by_printf(to, piece->specifier, (int)(u8)word);
	if (spec->type != ARGUMENT_DOUBLE)
		return put_by_printf(to, piece->specifier, narrow(word, spec));
	memcpy(&real, &word, sizeof(real));
	return put_by_printf(to, piece->specifier, real);
}

static out_of_line char *put_padded_string(char *to, const struct piece *piece,
					   struct cursor *arguments)
{
	char string[SHM_TEXT_MAX + 1];

	string[take_shm_text(arguments, string).len] = '\0';
	return put_by_printf(to, piece->specifier, string);
}

static char *put_decimal(char *to, const struct piece *piece, u64 word, struct split_text *out)
{
	s64 number = (s64)narrow(word, &piece->spec);

	if (unlikely(out->count == SPLIT_NUMBERS_MAX || (number < 0 && !is_signed(&piece->spec))))
		return put_number(to, piece, word);
	out->numbers[out->count++] = number;
	*to = '\0';
	return to + 1;
}

static char *put_conversion(char *to, const struct piece *piece, struct cursor *arguments,
			    struct split_text *out)
{
	if (piece->is_split_off)
		return put_decimal(to, piece, take_shm_word(arguments), out);
	if (piece->spec.letter == '%') {
		*to = '%';
		return to + 1;
	}
	if (piece->spec.letter != 's')
		return put_number(to, piece, take_shm_word(arguments));
	if (piece->spec.style_length == 1)
		return to + take_shm_text(arguments, to).len;
	return put_padded_string(to, piece, arguments);
}

/* Where the end of a text may have to go, that depends on the digits of its numbers. */
static out_of_line void join_and_truncate(struct split_text *split, char *room)
{
	char joined[TEXT_ROOM_BYTES + SPLIT_NUMBERS_MAX * INTEGER_BYTES_MAX];
	struct text whole = split_text_join(split, joined);

	split->count = 0;
	split->pattern.len = utf8_truncate(whole.ptr, whole.len, SHM_TEXT_MAX);
	memmove(room, whole.ptr, split->pattern.len);
}

void format_expand(const struct format *format, struct cursor *arguments, char *room,
		   struct split_text *out)
{
	char *to = room, *limit = room + SHM_TEXT_MAX + 1; /* one more shows where to truncate */

	out->count = 0;
	for (const struct piece *piece = format->pieces; piece < format->pieces + format->count;
	     piece++) {
		to = copy_words(to, piece->literal.ptr, piece->literal.len);
		to = put_conversion(min(to, limit), piece, arguments, out);
		to = min(to, limit);
	}
	to = copy_words(to, format->tail.ptr, format->tail.len);
	out->pattern = (struct text){ room, (size_t)(to - room) };
	if (unlikely(split_text_bytes(out) > SHM_TEXT_MAX))
		join_and_truncate(out, room);
}
