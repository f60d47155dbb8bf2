/* SPDX-License-Identifier: MIT */
/* Markers as text for trace_marker, in the grammar of docs/markers.md. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "grammar.h"
#include "sites.h"
#include "ticks.h"

/* A name is cut alike in every marker, so that a begin and its end agree. */
#define NAME_BYTES_MAX PENDING_NAME_MAX
#define FUNCTION_BYTES_MAX 160
#define ESCAPE_BYTES 4 /* \xHH */
#define TAG_BYTES (sizeof(MARKER_TAG) - 1)

/* On the stack, because the kernel cannot always fault in the page of a literal. */
struct line {
	size_t length;
	char bytes[MARKER_BYTES_MAX];
};

static void put_bytes(struct line *line, const char *bytes, size_t length)
{
	length = min(length, sizeof(line->bytes) - line->length);
	memcpy(line->bytes + line->length, bytes, length);
	line->length += length;
}

#define put_literal(line, literal) put_bytes(line, literal, sizeof(literal) - 1)

static inline void put_digits(struct line *line, uint64_t value, unsigned int base)
{
	char digits[sizeof("18446744073709551615")];
	char *end = digits + sizeof(digits), *first = end;

	do
		*--first = MARKER_DIGITS[value % base];
	while (value /= base);
	put_bytes(line, first, (size_t)(end - first));
}

static void put_unsigned(struct line *line, uint64_t value)
{
	put_digits(line, value, 10);
}

static void put_signed(struct line *line, uint64_t value)
{
	if ((int64_t)value < 0) {
		put_literal(line, "-");
		value = -value;
	}
	put_unsigned(line, value);
}

static void start_line(struct line *line, char letter)
{
	line->bytes[0] = letter;
	line->length = 1;
	put_literal(line, "|");
	put_unsigned(line, (uint64_t)tracemark_process.pid);
	put_literal(line, "|");
}

#define start_instant(line, verb) (start_line(line, 'I'), put_literal(line, MARKER_TAG verb))

static bool is_special(unsigned char byte)
{
	return byte < ' ' || byte == 0x7f || byte == '|' || byte == '\\';
}

/* Tools trim spaces, and a text that starts like the tag would be taken for it. */
static bool needs_escape(const char *text, size_t length, size_t i)
{
	if (i == 0 && length >= TAG_BYTES && memcmp(text, MARKER_TAG, TAG_BYTES) == 0)
		return true;
	return is_special((unsigned char)text[i]) ||
	       (text[i] == ' ' && (i == 0 || i == length - 1));
}

/* Whether a text can stand for itself in plain atrace. */
static bool is_plain(const char *text, size_t length)
{
	if (!length || needs_escape(text, length, 0) || text[length - 1] == ' ')
		return false;
	for (size_t i = 1; i < length; i++)
		if (is_special((unsigned char)text[i]))
			return false;
	return true;
}

/* How many bytes of a text fit in room once they are escaped. */
static size_t fitting_length(const char *text, size_t length, size_t room)
{
	size_t kept = 0;

	for (; kept < length; kept++) {
		size_t bytes = needs_escape(text, length, kept) ? ESCAPE_BYTES : 1;

		if (bytes > room)
			break;
		room -= bytes;
	}
	if (kept == length)
		return length;
	kept = tracemark_cut(text, length, kept);
	while (kept && text[kept - 1] == ' ')
		kept--;
	return kept;
}

/* Writes at most most bytes, and leaves reserved bytes of the line free. */
static void put_field(struct line *line, const char *text, size_t length, size_t most,
		      size_t reserved)
{
	size_t room = sizeof(line->bytes) - line->length;

	room = min(most, room - min(room, reserved));
	if (likely(length <= room && is_plain(text, length))) {
		put_bytes(line, text, length);
		return;
	}
	for (size_t i = 0, kept = fitting_length(text, length, room); i < kept; i++) {
		unsigned char byte = (unsigned char)text[i];
		char escape[] = { '\\', 'x', MARKER_DIGITS[byte / 16], MARKER_DIGITS[byte % 16] };

		if (needs_escape(text, length, i))
			put_bytes(line, escape, sizeof(escape));
		else
			put_bytes(line, &text[i], 1);
	}
}

static void put_string(struct line *line, const char *string, size_t most, size_t reserved)
{
	if (string)
		put_field(line, string, strlen(string), most, reserved);
}

static void put_name(struct line *line, const char *name)
{
	put_string(line, name, NAME_BYTES_MAX, 0);
}

/* "line|name|function|file", with room left for a bar after it. */
static void put_site(struct line *line, const struct tracemark_site *site)
{
	put_unsigned(line, site->line);
	put_literal(line, "|");
	put_string(line, site->name, NAME_BYTES_MAX, strlen("|||"));
	put_literal(line, "|");
	put_string(line, site->function, FUNCTION_BYTES_MAX, strlen("||"));
	put_literal(line, "|");
	put_string(line, site->file, SIZE_MAX, strlen("|"));
}

static bool send_line(const struct line *line)
{
	return tracemark_marker_send(line->bytes, line->length);
}

/* An atrace name runs to the end of its line, so a site needs a line of its own, once. */
static void declare_site(struct line *line, const struct tracemark_site *site)
{
	struct known_site known;

	if (likely(site_find_quickly(site)) || !site->file || !tracemark_site_find(site, &known) ||
	    known.id)
		return;
	start_instant(line, MARKER_SITE "|");
	put_site(line, site);
	known.id = 1;
	if (send_line(line))
		tracemark_site_remember(&known);
}

static void compose_begin(struct line *line, const char *name, const char *text, size_t length)
{
	size_t name_length = strlen(name);

	start_line(line, 'B');
	if (!text || (length == name_length && memcmp(text, name, length) == 0)) {
		put_name(line, name);
		if (likely(is_plain(name, name_length)))
			return;
	} else {
		put_field(line, text, length, SIZE_MAX,
			  strlen("|" MARKER_TAG) + min(name_length * ESCAPE_BYTES, NAME_BYTES_MAX));
	}
	put_literal(line, "|" MARKER_TAG);
	put_name(line, name);
}

/* An async begin or end, or a counter. */
static void compose_number(struct line *line, char letter, const char *name, uint64_t number)
{
	start_line(line, letter);
	if (!is_plain(name, strlen(name)))
		put_literal(line, MARKER_TAG);
	put_name(line, name);
	put_literal(line, "|");
	put_signed(line, number);
}

static void compose_message(struct line *line, const char *text, size_t length)
{
	start_line(line, 'I');
	if (!is_plain(text, length))
		put_literal(line, MARKER_TAG MARKER_MESSAGE " ");
	put_field(line, text, length, SIZE_MAX, 0);
}

static void compose_probe(struct line *line, const struct mark *mark)
{
	static const struct tracemark_site nowhere;

	start_instant(line, MARKER_PROBE "|");
	put_unsigned(line, (uint8_t)mark->probe);
	put_literal(line, "|");
	for (size_t i = 0; i < mark->count; i++) {
		if (i)
			put_literal(line, ",");
		put_digits(line, mark->words[i], 1u << MARKER_DIGIT_BITS);
	}
	if (!mark->site && !mark->text)
		return;
	put_literal(line, "|");
	put_site(line, mark->site ? mark->site : &nowhere);
	if (mark->text) {
		put_literal(line, "|");
		put_field(line, mark->text, mark->length, SIZE_MAX, 0);
	}
}

/* Writes a block that was held back, if it lasted long enough. */
static bool end_pending(struct line *line, const char *name, const struct pending_block *block)
{
	uint64_t duration_ns = clock_ns(CLOCK_MONOTONIC) - block->start_ns;

	if (duration_ns < tracemark_process.min_duration_ns) {
		tracemark_pending_pop(block);
		return true;
	}
	start_instant(line, MARKER_SPAN "|");
	put_unsigned(line, block->start_ns);
	put_literal(line, "|");
	put_unsigned(line, duration_ns);
	put_literal(line, "|");
	put_name(line, name);
	if (block->text_length) {
		put_literal(line, "|");
		put_field(line, block->text, block->text_length, SIZE_MAX, 0);
	}
	tracemark_pending_pop(block);
	return send_line(line);
}

static bool write_begin(struct line *line, const struct mark *mark, const char *name)
{
	declare_site(line, mark->site);
	if (tracemark_process.min_duration_ns &&
	    tracemark_pending_push(name, mark->text, mark->length))
		return true;
	compose_begin(line, name, mark->text, mark->length);
	return send_line(line);
}

static bool write_end(struct line *line, const char *name)
{
	const struct pending_block *block =
		tracemark_process.min_duration_ns ? tracemark_pending_find(name) : NULL;

	if (block)
		return end_pending(line, name, block);
	start_line(line, 'E');
	put_literal(line, MARKER_TAG);
	put_name(line, name);
	return send_line(line);
}

static bool write_expanded(const struct mark *mark)
{
	const char *name = mark->site && mark->site->name ? mark->site->name : "";
	struct line line;

	switch (mark->kind) {
	case POOL_BEGIN:
		return write_begin(&line, mark, name);
	case POOL_END:
		return write_end(&line, name);
	case POOL_ASYNC_BEGIN:
		declare_site(&line, mark->site);
		compose_number(&line, 'S', name, mark->words[0]);
		break;
	case POOL_ASYNC_END:
		compose_number(&line, 'F', name, mark->words[0]);
		break;
	case POOL_COUNTER:
		compose_number(&line, 'C', name, mark->words[0]);
		break;
	case POOL_MESSAGE:
		compose_message(&line, mark->text ? mark->text : "", mark->length);
		break;
	case POOL_FRAME:
		start_instant(&line, MARKER_FRAME);
		break;
	case POOL_SNAPSHOT:
		start_instant(&line, MARKER_SNAPSHOT);
		break;
	default:
		compose_probe(&line, mark);
	}
	return send_line(&line);
}

/* Apart, so that other markers do without this much stack. */
static __attribute__((noinline)) bool write_formatted(const struct mark *mark)
{
	struct mark expanded = *mark;
	char text[EXPANSION_BYTES];

	expanded.length = tracemark_expand(mark, text);
	expanded.text = text;
	return write_expanded(&expanded);
}

bool tracemark_marker_write(const struct mark *mark)
{
	return mark->arguments ? write_formatted(mark) : write_expanded(mark);
}

bool tracemark_marker_write_tie(int fd, uint64_t tie)
{
	struct line line;

	start_instant(&line, MARKER_THREAD "|");
	put_unsigned(&line, tie);
	return syscall(SYS_write, fd, line.bytes, line.length) >= 0;
}
