// SPDX-License-Identifier: MIT
#include "report/table/terminal.h"

#include <locale.h>
#include <wchar.h>

#include "base/escape.h"

/* We write UTF-8 whatever the locale, and wcwidth() knows nothing in the C locale. */
static int character_width(u32 code_point)
{
	static locale_t utf8;
	locale_t before;
	int width;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	before = uselocale(utf8);
	width = wcwidth((wchar_t)code_point);
	uselocale(before);
	return width < 0 ? 1 : width;
}

/* Removes as much from the front of *text as fits in room cells, and returns its width. */
static int take_cells(struct text *text, int room)
{
	int used = 0;

	while (text->len) {
		u32 code_point;
		size_t size = (u8)*text->ptr < 0x80 ? 1 : utf8_decode(*text, &code_point);
		int width = size > 1 ? character_width(code_point) : 1;

		if (width > room - used)
			break;
		used += width;
		text_skip(text, max(size, 1));
	}
	return used;
}

int terminal_width(struct text text)
{
	return take_cells(&text, INT32_MAX);
}

void terminal_repeat(struct buf *out, const char *string, int count)
{
	struct text text = text_of(string);

	if (text.len == 1 && count > 0) {
		memset(buf_reserve(out, (size_t)count), *string, (size_t)count);
		out->len += (size_t)count;
		return;
	}
	while (count-- > 0)
		buf_put_text(out, text);
}

void terminal_shorten(struct buf *out, struct text text, int width)
{
	int left = terminal_width(text);
	struct text rest = text;
	int head;

	if (left <= width) {
		buf_put_text(out, text);
		return;
	}
	head = take_cells(&rest, (width - 1) * 2 / 3);
	buf_put(out, text.ptr, text.len - rest.len);
	buf_put_string(out, "…");
	left -= head;
	width = max(width - head - 1, 0);
	left -= take_cells(&rest, left - width);
	if (left > width) /* a wide character lies across the cut */
		take_cells(&rest, 2);
	buf_put_text(out, rest);
}

void terminal_wrap(struct buf *out, struct text text, int width, int indent)
{
	int room = width > indent + 1 ? width : INT32_MAX;

	for (bool first = true; text.len; first = false) {
		struct text rest = text;
		size_t len;

		take_cells(&rest, first ? room : room - indent);
		len = text.len - rest.len;
		if (rest.len) {
			const char *space = memrchr(text.ptr, ' ', len + 1);

			if (space && space != text.ptr)
				len = (size_t)(space - text.ptr);
		}
		terminal_repeat(out, " ", first ? 0 : indent);
		buf_put(out, text.ptr, len);
		buf_put_byte(out, '\n');
		text_skip(&text, len);
		text = text_trim(text);
	}
}
