// SPDX-License-Identifier: MIT
#include "base/escape.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define STRAY_BYTE UINT32_MAX

size_t utf8_decode(struct text text, u32 *code_point)
{
	static const u32 smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)text.ptr;
	size_t len;
	u32 value;

	if (!text.len)
		return 0;
	if (bytes[0] < 0x80) {
		*code_point = bytes[0];
		return 1;
	}
	len = (size_t)__builtin_clz(~((u32)bytes[0] << 24));
	if (len < 2 || len > 4 || len > text.len)
		return 0;
	value = bytes[0] & (0x7fU >> len);
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[len] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return len;
}

/* Writes a character's escaped form and returns true, or leaves it to be copied. */
typedef bool (*escape_fn)(struct buf *out, u32 code_point, u8 first_byte);

static inline void escape_each(struct buf *out, struct text text, escape_fn escape)
{
	while (text.len) {
		u32 code_point = STRAY_BYTE;
		size_t len = utf8_decode(text, &code_point);

		len += !len;
		if (!escape(out, code_point, (u8)text.ptr[0]))
			buf_put(out, text.ptr, len);
		text.ptr += len;
		text.len -= len;
	}
}

static bool is_control(u32 c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0);
}

/* Line separators, and the marks that make text run backwards. */
static bool changes_layout(u32 c)
{
	return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static bool replace_stray(struct buf *out, u32 c, u8 first_byte)
{
	if (c == STRAY_BYTE)
		buf_put_string(out, REPLACEMENT);
	return c == STRAY_BYTE;
}

static bool escape_whitespace(struct buf *out, u32 c)
{
	const char *escaped = c == '\n' ? "\\n" : c == '\r' ? "\\r" : c == '\t' ? "\\t" : NULL;

	if (escaped)
		buf_put_string(out, escaped);
	return escaped != NULL;
}

static bool escape_for_json(struct buf *out, u32 c, u8 first_byte)
{
	if (escape_whitespace(out, c) || replace_stray(out, c, first_byte))
		return true;
	if (c == '"' || c == '\\')
		buf_printf(out, "\\%c", (char)c);
	else if (c == '<' || is_control(c) || changes_layout(c))
		buf_printf(out, "\\u%04x", c);
	else
		return false;
	return true;
}

static bool escape_for_terminal(struct buf *out, u32 c, u8 first_byte)
{
	if (escape_whitespace(out, c))
		return true;
	if (c == STRAY_BYTE || (c < 0x80 && is_control(c)))
		buf_printf(out, "\\x%02x", first_byte);
	else if (is_control(c) || changes_layout(c))
		buf_printf(out, "\\u%04x", c);
	else
		return false;
	return true;
}

/* CSV is often read in a terminal, so controls that quoting cannot carry are spelled out. */
static bool escape_for_csv(struct buf *out, u32 c, u8 first_byte)
{
	if (c == '"')
		buf_put_byte(out, '"');
	if (c == '\n' || c == '\r' || c == '\t')
		return false;
	return escape_for_terminal(out, c, first_byte);
}

void escape_utf8(struct buf *out, struct text text)
{
	escape_each(out, text, replace_stray);
}

void escape_json(struct buf *out, struct text text)
{
	buf_put_byte(out, '"');
	escape_each(out, text, escape_for_json);
	buf_put_byte(out, '"');
}

void escape_terminal(struct buf *out, struct text text)
{
	escape_each(out, text, escape_for_terminal);
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

void escape_csv(struct buf *out, struct text text)
{
	/* Quoting an empty text tells it from an unknown one. */
	bool quoted = !text.len;

	for (size_t i = 0; i < text.len && !quoted; i++)
		quoted = is_one_of(text.ptr[i], "\",;\n\r\t");
	if (quoted)
		buf_put_byte(out, '"');
	if (text.len && is_one_of(text.ptr[0], "=+-@\t\r"))
		buf_put_byte(out, '\'');
	escape_each(out, text, escape_for_csv);
	if (quoted)
		buf_put_byte(out, '"');
}
