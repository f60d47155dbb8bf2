// SPDX-License-Identifier: MIT
#include "read/io/lines.h"

#include "trace/limits.h"

#define BLOCK_BYTES (64 << 10)
/* A read waits until it is full, so a live pipe is read in small pieces. */
#define LIVE_BLOCK_BYTES 256
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Drops the lines that were returned and reads more. Returns how much, or -errno. */
static ssize_t refill(struct lines *lines, struct error *err)
{
	u64 left = lines->input->size - min(lines->offset, lines->input->size);
	size_t size = min(left, lines->input->live ? LIVE_BLOCK_BYTES : BLOCK_BYTES);
	struct buf *window = &lines->window;
	ssize_t got;

	if (lines->used) {
		window->len -= lines->used;
		memmove(window->data, window->data + lines->used, window->len);
		lines->used = 0;
	}
	got = input_read(lines->input, lines->offset, buf_reserve(window, size), size, err);
	if (got > 0) {
		window->len += (size_t)got;
		lines->offset += (u64)got;
	}
	return got;
}

static struct text unread(const struct lines *lines)
{
	return (struct text){ buf_text(&lines->window).ptr + lines->used,
			      lines->window.len - lines->used };
}

int lines_next(struct lines *lines, struct text *line, struct error *err)
{
	ssize_t got = 1;
	size_t available;

	for (;;) {
		struct text rest = unread(lines);

		available = rest.len;
		*line = text_take_until(&rest, lines->cr_only ? '\r' : '\n');
		if (line->len > LIMIT_TEXT_BYTES)
			return error_set(err, -E2BIG, "line %llu is longer than the limit of 1 MiB",
					 lines->number + 1);
		if (line->len < available || !got)
			break;
		got = refill(lines, err);
		if (got < 0)
			return (int)got;
	}
	if (!available)
		return 0;
	lines->unterminated = line->len == available;
	lines->used += line->len + !lines->unterminated;
	if (!lines->number++)
		*line = without_byte_order_mark(*line);
	/* adb turns a newline into CR CR LF. */
	while (line->len && line->ptr[line->len - 1] == '\r')
		line->len--;
	return 1;
}

void lines_release(struct lines *lines)
{
	buf_release(&lines->window);
}

u64 lines_offset(const struct lines *lines)
{
	return lines->offset - unread(lines).len;
}

/* The head of a live pipe may stop between a CR and its LF. */
bool input_is_cr_only(const struct input *input)
{
	return !input->live && !text_find(input->head, "\n") && text_find(input->head, "\r");
}

struct text without_byte_order_mark(struct text text)
{
	text_take_prefix(&text, BYTE_ORDER_MARK);
	return text;
}

struct text text_take_line(struct text *text)
{
	struct text line = { text->ptr, 0 };

	while (line.len < text->len && line.ptr[line.len] != '\n' && line.ptr[line.len] != '\r')
		line.len++;
	text_skip(text, line.len);
	text_take_prefix(text, "\r");
	text_take_prefix(text, "\n");
	return line;
}
