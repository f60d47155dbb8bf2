/* SPDX-License-Identifier: MIT */
#include "lib/protocol/marker_encode.h"

#include "lib/protocol/utf8_truncate.h"

#define TAG_BYTES (sizeof(MARKER_TAG) - 1)

static bool is_special(unsigned char byte)
{
	static const bool special[256] = {
		[0 ... ' ' - 1] = true, [0x7f] = true, ['|'] = true, ['\\'] = true
	};

	return special[byte];
}

/* Tools trim spaces, and a string that starts like the tag would be taken for it. */
static inline bool needs_escape(struct marker_string string, size_t i)
{
	if (i == 0 && string.length >= TAG_BYTES &&
	    memcmp(string.bytes, MARKER_TAG, TAG_BYTES) == 0)
		return true;
	return is_special((unsigned char)string.bytes[i]) ||
	       (string.bytes[i] == ' ' && (i == 0 || i == string.length - 1));
}

/* Whether a string can stand for itself in plain atrace. */
static bool is_plain(struct marker_string string)
{
	if (!string.length || needs_escape(string, 0) || string.bytes[string.length - 1] == ' ')
		return false;
	for (size_t i = 1; i < string.length; i++)
		if (is_special((unsigned char)string.bytes[i]))
			return false;
	return true;
}

struct marker_name tracemark_examine_name(struct marker_string string)
{
	return (struct marker_name){ string,
				     string.length <= MARKER_NAME_BYTES_MAX && is_plain(string) };
}

struct marker_pid tracemark_encode_pid(uint32_t pid)
{
	struct marker_pid encoded = { 0 };
	struct marker_line line;

	line.length = 0;
	marker_put_literal(&line, "|");
	marker_put_decimal(&line, pid);
	marker_put_literal(&line, "|");
	memcpy(encoded.bytes, line.bytes, line.length);
	encoded.length = line.length;
	return encoded;
}

/* How many bytes of a string fit in room once they are escaped. */
static size_t fitting_length(struct marker_string string, size_t room)
{
	size_t kept = 0;

	for (; kept < string.length; kept++) {
		size_t bytes = needs_escape(string, kept) ? MARKER_ESCAPE_BYTES : 1;

		if (bytes > room)
			break;
		room -= bytes;
	}
	if (kept == string.length)
		return kept;
	kept = utf8_truncate(string.bytes, string.length, kept);
	while (kept && string.bytes[kept - 1] == ' ')
		kept--;
	return kept;
}

static __attribute__((noinline)) void put_bytewise(struct marker_line *line,
						   struct marker_string string, size_t room)
{
	size_t kept = fitting_length(string, room);

	if (kept < string.length)
		line->is_truncated = true;
	for (size_t i = 0; i < kept; i++) {
		unsigned char byte = (unsigned char)string.bytes[i];
		char escape[] = { '\\', 'x', MARKER_DIGITS[byte / 16], MARKER_DIGITS[byte % 16] };

		if (needs_escape(string, i))
			marker_put(line, escape, sizeof(escape));
		else
			marker_put(line, &string.bytes[i], 1);
	}
}

void tracemark_put_escaped(struct marker_line *line, struct marker_string string, size_t most,
			   size_t reserved)
{
	size_t taken = line->length + reserved;
	size_t room = taken < MARKER_BYTES_MAX ? MARKER_BYTES_MAX - taken : 0;

	if (room > most)
		room = most;
	if (string.length <= room && is_plain(string))
		marker_put(line, string.bytes, string.length);
	else
		put_bytewise(line, string, room);
}

/* This form is atrace's alone: its name may have bars, and no reader undoes an escape. */
void tracemark_encode_track_async(struct marker_line *line, const struct marker_pid *pid,
				  bool begins, struct marker_string track,
				  struct marker_string name, uint64_t id)
{
	size_t kept = utf8_truncate(name.bytes, name.length, MARKER_NAME_BYTES_MAX);

	if (kept < name.length)
		line->is_truncated = true;
	marker_start(line, begins ? 'G' : 'H', pid);
	tracemark_put_escaped(line, track, MARKER_NAME_BYTES_MAX, 0);
	marker_put_literal(line, "|");
	if (kept)
		marker_put(line, name.bytes, kept);
	marker_put_literal(line, "|");
	marker_put_signed(line, id);
}

void tracemark_encode_real_counter(struct marker_line *line, const struct marker_pid *pid,
				   struct marker_name name, const char *value)
{
	marker_start_numbered(line, 'C', pid, name);
	marker_put(line, value, strnlen(value, MARKER_NUMBER_BYTES));
}

void tracemark_encode_message(struct marker_line *line, const struct marker_pid *pid,
			      struct marker_string text)
{
	marker_start(line, 'I', pid);
	if (!is_plain(text))
		marker_put_literal(line, MARKER_TAG MARKER_MESSAGE " ");
	tracemark_put_escaped(line, text, SIZE_MAX, 0);
}

/* "LINE|NAME|FUNCTION|FILE", with room left for a bar after it. */
static void put_site(struct marker_line *line, const struct marker_site *site)
{
	marker_put_decimal(line, site->line);
	marker_put_literal(line, "|");
	if (site->name.length)
		tracemark_put_escaped(line, site->name, MARKER_NAME_BYTES_MAX, strlen("|||"));
	marker_put_literal(line, "|");
	if (site->function.length)
		tracemark_put_escaped(line, site->function, MARKER_FUNCTION_BYTES_MAX,
				      strlen("||"));
	marker_put_literal(line, "|");
	if (site->file.length)
		tracemark_put_escaped(line, site->file, SIZE_MAX, strlen("|"));
}

void tracemark_encode_site(struct marker_line *line, const struct marker_pid *pid,
			   const struct marker_site *site)
{
	if (site->is_wait)
		marker_start_instant(line, pid, MARKER_WAIT "|");
	else
		marker_start_instant(line, pid, MARKER_SITE "|");
	put_site(line, site);
}

void tracemark_encode_ext(struct marker_line *line, const struct marker_pid *pid,
			  const struct marker_ext_record *record)
{
	static const struct marker_site nowhere;

	marker_start_instant(line, pid, MARKER_EXT "|");
	marker_put_decimal(line, record->kind);
	marker_put_literal(line, "|");
	for (size_t i = 0; i < record->count; i++) {
		if (i)
			marker_put_literal(line, ",");
		marker_put_word(line, record->words[i]);
	}
	if (!record->site && !record->text.bytes)
		return;
	marker_put_literal(line, "|");
	put_site(line, record->site ? record->site : &nowhere);
	if (record->text.bytes) {
		marker_put_literal(line, "|");
		tracemark_put_escaped(line, record->text, SIZE_MAX, 0);
	}
}
