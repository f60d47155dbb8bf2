// SPDX-License-Identifier: MIT
#include "format/ftrace_text.h"

#include <ctype.h>

#include "base/escape.h"

enum {
	IRQS_OFF = 0x01,
	NEED_RESCHED = 0x04,
	PREEMPT_RESCHED = 0x20,
	BH_OFF = 0x80,
};

/* A character of the column. Where the bits of two overlap, the one with more comes first. */
struct symbol {
	char letter;
	u8 flags;
};

static const struct symbol masking_symbols[] = {
	{ 'D', IRQS_OFF | BH_OFF },
	{ 'd', IRQS_OFF },
	{ 'b', BH_OFF },
	{ '.', 0 },
};

static const struct symbol resched_symbols[] = {
	{ 'N', NEED_RESCHED | PREEMPT_RESCHED },
	{ 'n', NEED_RESCHED },
	{ 'p', PREEMPT_RESCHED },
	{ '.', 0 },
};

static const struct symbol interrupt_symbols[] = {
	{ 'Z', RECORD_IN_NMI | RECORD_IN_HARDIRQ },
	{ 'z', RECORD_IN_NMI },
	{ 'H', RECORD_IN_HARDIRQ | RECORD_IN_SOFTIRQ },
	{ 'h', RECORD_IN_HARDIRQ },
	{ 's', RECORD_IN_SOFTIRQ },
	{ '.', 0 },
};

static u8 symbol_flags(const struct symbol *symbol, char letter)
{
	while (symbol->flags && symbol->letter != letter)
		symbol++;
	return symbol->flags;
}

static char symbol_letter(const struct symbol *symbol, u8 flags)
{
	while ((flags & symbol->flags) != symbol->flags)
		symbol++;
	return symbol->letter;
}

/* Removes one hexadecimal digit, or the dot that stands for 0. */
static u8 take_count(struct text *column)
{
	struct text digit = { column->ptr, min(column->len, 1) };
	u64 count = 0;

	text_skip(column, digit.len);
	text_take_hex(&digit, &count);
	return (u8)count;
}

static char count_digit(unsigned int count)
{
	return ".123456789abcdef"[count & 0xf];
}

bool record_context_parse(struct text column, struct record_context *context)
{
	const size_t shortest = 4, longest_mainline = 5, longest = 7;
	/* Real-time kernels had one more character before this one, for lazy preemption. */
	size_t interrupt_at = column.len > longest_mainline ? 3 : 2;
	struct text counts;

	if (column.len < shortest || column.len > longest || isdigit((u8)column.ptr[0]))
		return false;
	counts = (struct text){ column.ptr + interrupt_at + 1, column.len - interrupt_at - 1 };
	context->flags = symbol_flags(masking_symbols, column.ptr[0]) |
			 symbol_flags(resched_symbols, column.ptr[1]) |
			 symbol_flags(interrupt_symbols, column.ptr[interrupt_at]);
	context->preempt_count = take_count(&counts);
	context->preempt_count |= (u8)(take_count(&counts) << 4);
	return true;
}

struct formatted record_context_format(struct record_context context)
{
	return (struct formatted){ {
		symbol_letter(masking_symbols, context.flags),
		symbol_letter(resched_symbols, context.flags),
		symbol_letter(interrupt_symbols, context.flags),
		count_digit(context.preempt_count),
		count_digit(context.preempt_count >> 4),
	} };
}

void ftrace_escape(struct buf *out, struct text text)
{
	while (text.len) {
		size_t before = text.len;
		struct text plain = text_take_until(&text, '\\');

		escape_terminal(out, plain);
		if (plain.len < before)
			buf_put_string(out, "\\\\");
	}
}

static bool take_hex_escape(struct text *text, const char *letter, size_t digits, u64 *value)
{
	struct text number = { text->ptr, min(text->len, 1 + digits) };

	if (!text_take_prefix(&number, letter) || number.len < digits ||
	    !text_take_hex(&number, value) || number.len)
		return false;
	*text = (struct text){ number.ptr, text->len - 1 - digits };
	return true;
}

/* The code point is one that \u gave: above ASCII, and within 16 bits. */
static void put_utf8(struct buf *out, u64 code_point)
{
	if (code_point < 0x800) {
		buf_put_byte(out, (u8)(0xc0 | code_point >> 6));
	} else {
		buf_put_byte(out, (u8)(0xe0 | code_point >> 12));
		buf_put_byte(out, (u8)(0x80 | (code_point >> 6 & 0x3f)));
	}
	buf_put_byte(out, (u8)(0x80 | (code_point & 0x3f)));
}

/* text is what follows a backslash. */
static void take_escape(struct buf *out, struct text *text)
{
	u64 value;

	if (text_take_prefix(text, "n")) {
		buf_put_byte(out, '\n');
	} else if (text_take_prefix(text, "r")) {
		buf_put_byte(out, '\r');
	} else if (text_take_prefix(text, "t")) {
		buf_put_byte(out, '\t');
	} else if (take_hex_escape(text, "x", 2, &value)) {
		buf_put_byte(out, (u8)value);
	} else if (take_hex_escape(text, "u", 4, &value)) {
		put_utf8(out, value);
	} else {
		text_take_prefix(text, "\\");
		buf_put_byte(out, '\\');
	}
}

void ftrace_unescape(struct buf *out, struct text text)
{
	while (text.len) {
		size_t before = text.len;
		struct text plain = text_take_until(&text, '\\');

		buf_put_text(out, plain);
		if (plain.len < before)
			take_escape(out, &text);
	}
}
