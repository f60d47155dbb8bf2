/* SPDX-License-Identifier: MIT */
/*
 * Encodes markers in the grammar of docs/markers.md, for the library and the command alike.
 * Each encoder fills a line with one marker. None allocates, locks or sets errno.
 * Those that the library writes most often are inline.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_MARKER_ENCODE_H
#define TRACEMARK_LIB_PROTOCOL_MARKER_ENCODE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/protocol/marker_grammar.h"

#pragma GCC visibility push(hidden)

#define MARKER_NUMBER_BYTES 24 /* of the longest, a real one */

/* Only strings are checked for room: the grammar leaves enough for all the rest. */
struct marker_line {
	size_t length;
	bool is_truncated; /* set, never cleared, when a string does not fit */
	char bytes[MARKER_BYTES_MAX + MARKER_NUMBER_BYTES];
};

/* "|PID|", which a process encodes once. */
struct marker_pid {
	size_t length;
	char bytes[16]; /* more than it needs, to be copied in one move */
};

/* Any bytes. A string whose bytes are NULL is absent. */
struct marker_string {
	const char *bytes;
	size_t length;
};

#define MARKER_NO_STRING ((struct marker_string){ NULL, 0 })

struct marker_name {
	struct marker_string string;
	bool is_verbatim; /* it needs no escape, and is short enough to be written whole */
};

struct marker_site {
	unsigned int line;
	struct marker_string name, function, file;
	bool is_wait;
};

struct marker_ext_record {
	uint8_t kind;
	const uint64_t *words;
	size_t count; /* at most EXT_WORDS_MAX */
	const struct marker_site *site; /* or NULL */
	struct marker_string text;
};

struct marker_pid tracemark_encode_pid(uint32_t pid);
struct marker_name tracemark_examine_name(struct marker_string string);

/* Escapes a string into at most most bytes, and leaves reserved bytes of the line free. */
void tracemark_put_escaped(struct marker_line *line, struct marker_string string, size_t most,
			   size_t reserved);

static inline void marker_put(struct marker_line *line, const char *bytes, size_t length)
{
	memcpy(line->bytes + line->length, bytes, length);
	line->length += length;
}

#define marker_put_literal(line, literal) marker_put(line, literal, sizeof(literal) - 1)

static inline void marker_put_digits(struct marker_line *line, uint64_t value, unsigned int base,
				     size_t count)
{
	char *to = line->bytes + line->length;

	line->length += count;
	for (; count; value /= base)
		to[--count] = MARKER_DIGITS[value % base];
}

static inline void marker_put_decimal(struct marker_line *line, uint64_t value)
{
	size_t count = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		count++;
	marker_put_digits(line, value, 10, count);
}

static inline void marker_put_word(struct marker_line *line, uint64_t value)
{
	unsigned int highest_bit = 63 - (unsigned int)__builtin_clzll(value | 1);

	marker_put_digits(line, value, 1u << MARKER_DIGIT_BITS,
			  highest_bit / MARKER_DIGIT_BITS + 1);
}

static inline void marker_put_name(struct marker_line *line, struct marker_name name)
{
	if (__builtin_expect(name.is_verbatim, 1))
		marker_put(line, name.string.bytes, name.string.length);
	else
		tracemark_put_escaped(line, name.string, MARKER_NAME_BYTES_MAX, 0);
}

/* "NAME", and "|TEXT" if there is a text. */
static inline void marker_put_name_and_text(struct marker_line *line, struct marker_name name,
					    struct marker_string text)
{
	marker_put_name(line, name);
	if (text.length) {
		marker_put_literal(line, "|");
		tracemark_put_escaped(line, text, SIZE_MAX, 0);
	}
}

static inline void marker_start(struct marker_line *line, char letter, const struct marker_pid *pid)
{
	line->bytes[0] = letter;
	memcpy(line->bytes + 1, pid->bytes, sizeof(pid->bytes));
	line->length = 1 + pid->length;
}

static inline void marker_put_signed(struct marker_line *line, uint64_t number)
{
	if ((int64_t)number < 0) {
		marker_put_literal(line, "-");
		number = -number;
	}
	marker_put_decimal(line, number);
}

/* All but the number of an async begin or end, or of a counter. */
static inline void marker_start_numbered(struct marker_line *line, char letter,
					 const struct marker_pid *pid, struct marker_name name)
{
	marker_start(line, letter, pid);
	if (!name.is_verbatim)
		marker_put_literal(line, MARKER_TAG);
	marker_put_name(line, name);
	marker_put_literal(line, "|");
}

#define marker_start_instant(line, pid, verb) \
	(marker_start(line, 'I', pid), marker_put_literal(line, MARKER_TAG verb))

static inline void tracemark_encode_begin(struct marker_line *line, const struct marker_pid *pid,
					  struct marker_name name, struct marker_string text)
{
	size_t name_room = name.string.length * MARKER_ESCAPE_BYTES;

	if (name_room > MARKER_NAME_BYTES_MAX)
		name_room = MARKER_NAME_BYTES_MAX;
	marker_start(line, 'B', pid);
	if (text.bytes && (text.length != name.string.length ||
			   memcmp(text.bytes, name.string.bytes, text.length) != 0)) {
		tracemark_put_escaped(line, text, SIZE_MAX, strlen("|" MARKER_TAG) + name_room);
	} else {
		marker_put_name(line, name);
		if (__builtin_expect(name.is_verbatim, 1))
			return;
	}
	marker_put_literal(line, "|" MARKER_TAG);
	marker_put_name(line, name);
}

static inline void tracemark_encode_end(struct marker_line *line, const struct marker_pid *pid,
					struct marker_name name)
{
	marker_start(line, 'E', pid);
	marker_put_literal(line, MARKER_TAG);
	marker_put_name(line, name);
}

/* Ends the innermost block, whatever its name. */
static inline void tracemark_encode_unnamed_end(struct marker_line *line,
						const struct marker_pid *pid)
{
	marker_start(line, 'E', pid);
	line->length -= strlen("|");
}

/* "START|DURATION|" */
static inline void marker_put_times(struct marker_line *line, uint64_t start_ns, uint64_t now_ns)
{
	marker_put_word(line, start_ns);
	marker_put_literal(line, "|");
	marker_put_decimal(line, now_ns - start_ns);
	marker_put_literal(line, "|");
}

static inline void tracemark_encode_span(struct marker_line *line, const struct marker_pid *pid,
					 uint64_t start_ns, uint64_t now_ns,
					 struct marker_name name, struct marker_string text)
{
	marker_start_instant(line, pid, MARKER_SPAN "|");
	marker_put_times(line, start_ns, now_ns);
	marker_put_name_and_text(line, name, text);
}

static inline void tracemark_encode_late_begin(struct marker_line *line,
					       const struct marker_pid *pid, uint64_t start_ns,
					       uint64_t now_ns, struct marker_name name,
					       struct marker_string text)
{
	marker_start_instant(line, pid, MARKER_BEGIN "|");
	marker_put_times(line, start_ns, now_ns);
	marker_put_name_and_text(line, name, text);
}

/* A block that was open already, and one whose real end was not seen. */
static inline void tracemark_encode_open(struct marker_line *line, const struct marker_pid *pid,
					 struct marker_name name, struct marker_string text)
{
	marker_start_instant(line, pid, MARKER_OPEN "|");
	marker_put_name_and_text(line, name, text);
}

static inline void tracemark_encode_close(struct marker_line *line, const struct marker_pid *pid,
					  struct marker_name name)
{
	marker_start_instant(line, pid, MARKER_CLOSE "|");
	marker_put_name(line, name);
}

static inline void tracemark_encode_frame(struct marker_line *line, const struct marker_pid *pid,
					  struct marker_string set)
{
	marker_start_instant(line, pid, MARKER_FRAME);
	if (set.length) {
		marker_put_literal(line, "|");
		tracemark_put_escaped(line, set, MARKER_NAME_BYTES_MAX, 0);
	}
}

static inline void tracemark_encode_fiber(struct marker_line *line, const struct marker_pid *pid,
					  uint64_t id)
{
	marker_start_instant(line, pid, MARKER_FIBER "|");
	marker_put_signed(line, id);
}

static inline void tracemark_encode_snapshot(struct marker_line *line, const struct marker_pid *pid)
{
	marker_start_instant(line, pid, MARKER_SNAPSHOT);
}

static inline void tracemark_encode_thread(struct marker_line *line, const struct marker_pid *pid,
					   uint64_t tid_key)
{
	marker_start_instant(line, pid, MARKER_THREAD "|");
	marker_put_decimal(line, tid_key);
}

static inline void tracemark_encode_async(struct marker_line *line, const struct marker_pid *pid,
					  bool begins, struct marker_name name, uint64_t id)
{
	marker_start_numbered(line, begins ? 'S' : 'F', pid, name);
	marker_put_signed(line, id);
}

static inline void tracemark_encode_counter(struct marker_line *line, const struct marker_pid *pid,
					    struct marker_name name, int64_t value)
{
	marker_start_numbered(line, 'C', pid, name);
	marker_put_signed(line, (uint64_t)value);
}

void tracemark_encode_track_async(struct marker_line *line, const struct marker_pid *pid,
				  bool begins, struct marker_string track,
				  struct marker_string name, uint64_t id);

/* The caller prints the value, in at most MARKER_NUMBER_BYTES: printf() is not signal-safe. */
void tracemark_encode_real_counter(struct marker_line *line, const struct marker_pid *pid,
				   struct marker_name name, const char *value);
void tracemark_encode_message(struct marker_line *line, const struct marker_pid *pid,
			      struct marker_string text);
void tracemark_encode_site(struct marker_line *line, const struct marker_pid *pid,
			   const struct marker_site *site);
void tracemark_encode_ext(struct marker_line *line, const struct marker_pid *pid,
			  const struct marker_ext_record *record);

#pragma GCC visibility pop

#endif
