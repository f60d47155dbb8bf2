/* SPDX-License-Identifier: MIT */
#include "lib/trace_marker/line.h"

#define TAG_BYTES (sizeof(MARKER_TAG) - 1)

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

bool tracemark_is_plain(const char *text, size_t length)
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
		size_t bytes = needs_escape(text, length, kept) ? LINE_ESCAPE_BYTES : 1;

		if (bytes > room)
			break;
		room -= bytes;
	}
	if (kept == length)
		return length;
	kept = utf8_truncate(text, length, kept);
	while (kept && text[kept - 1] == ' ')
		kept--;
	return kept;
}

void tracemark_put_field(struct line *line, const char *text, size_t length, size_t most,
			 size_t reserved)
{
	size_t room = MARKER_BYTES_MAX - min(line->length, MARKER_BYTES_MAX);

	room = min(most, room - min(room, reserved));
	if (likely(length <= room && tracemark_is_plain(text, length))) {
		line_put(line, text, length);
		return;
	}
	for (size_t i = 0, kept = fitting_length(text, length, room); i < kept; i++) {
		unsigned char byte = (unsigned char)text[i];
		char escape[] = { '\\', 'x', MARKER_DIGITS[byte / 16], MARKER_DIGITS[byte % 16] };

		if (needs_escape(text, length, i))
			line_put(line, escape, sizeof(escape));
		else
			line_put(line, &text[i], 1);
	}
}
