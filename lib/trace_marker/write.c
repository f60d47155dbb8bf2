/* SPDX-License-Identifier: MIT */
/* Markers as text for trace_marker, in the grammar of docs/markers.md. */
#include <errno.h>

#include "lib/core/sites.h"
#include "lib/trace_marker/file.h"
#include "lib/trace_marker/line.h"
#include "lib/trace_marker/min_duration.h"

#define FUNCTION_BYTES_MAX 160

struct name {
	const char *bytes;
	size_t length;
	bool is_verbatim; /* plain, and short enough to be written whole */
};

static struct {
	size_t length;
	char bytes[sizeof("|2147483647|")];
} pid_field;

void tracemark_marker_set_pid(pid_t pid)
{
	struct line line = { 0 };

	line_put_literal(&line, "|");
	line_put_decimal(&line, (uint64_t)pid);
	line_put_literal(&line, "|");
	memcpy(pid_field.bytes, line.bytes, sizeof(pid_field.bytes));
	pid_field.length = line.length;
}

static inline void start_line(struct line *line, char letter)
{
	line->bytes[0] = letter;
	memcpy(line->bytes + 1, pid_field.bytes, sizeof(pid_field.bytes));
	line->length = 1 + pid_field.length;
}

#define start_instant(line, verb) (start_line(line, 'I'), line_put_literal(line, MARKER_TAG verb))

static inline bool send_line(const struct line *line)
{
	return marker_file_write(line->bytes, line->length);
}

static struct name examine_name(const char *string)
{
	struct name name = { .bytes = string ? string : "" };

	name.length = strlen(name.bytes);
	name.is_verbatim =
		name.length <= MARKER_NAME_BYTES_MAX && tracemark_is_plain(name.bytes, name.length);
	return name;
}

static inline struct name name_of(const struct tracemark_site *site)
{
	const struct known_site *known = site_find_quickly(site);

	if (likely(known && known->verbatim_length && site->name))
		return (struct name){ site->name, known->verbatim_length, true };
	return examine_name(site->name);
}

static inline void put_name(struct line *line, struct name name)
{
	if (likely(name.is_verbatim))
		line_put(line, name.bytes, name.length);
	else
		tracemark_put_field(line, name.bytes, name.length, MARKER_NAME_BYTES_MAX, 0);
}

static void put_last_field(struct line *line, const char *text, size_t length)
{
	tracemark_put_field(line, text, length, SIZE_MAX, 0);
}

static void put_string(struct line *line, const char *string, size_t most, size_t reserved)
{
	if (string)
		tracemark_put_field(line, string, strlen(string), most, reserved);
}

/* "line|name|function|file", with room left for a bar after it. */
static void put_site(struct line *line, const struct tracemark_site *site)
{
	line_put_decimal(line, site->line);
	line_put_literal(line, "|");
	put_string(line, site->name, MARKER_NAME_BYTES_MAX, strlen("|||"));
	line_put_literal(line, "|");
	put_string(line, site->function, FUNCTION_BYTES_MAX, strlen("||"));
	line_put_literal(line, "|");
	put_string(line, site->file, SIZE_MAX, strlen("|"));
}

/* An atrace name runs to the end of its line, so a site needs a line of its own, once. */
static __attribute__((noinline)) void declare_site(struct line *line,
						   const struct tracemark_site *site)
{
	struct known_site known;
	struct name name;

	if (!site->file || !tracemark_site_find(site, &known) || known.id)
		return;
	start_instant(line, MARKER_SITE "|");
	put_site(line, site);
	name = examine_name(site->name);
	known.id = 1;
	known.verbatim_length = name.is_verbatim ? (uint32_t)name.length : 0;
	if (send_line(line))
		tracemark_site_remember(&known);
}

static inline void compose_begin(struct line *line, struct name name, const char *text,
				 size_t length)
{
	size_t name_room = min(name.length * LINE_ESCAPE_BYTES, MARKER_NAME_BYTES_MAX);

	start_line(line, 'B');
	if (text && (length != name.length || memcmp(text, name.bytes, length) != 0)) {
		tracemark_put_field(line, text, length, SIZE_MAX,
				    strlen("|" MARKER_TAG) + name_room);
	} else {
		put_name(line, name);
		if (likely(name.is_verbatim))
			return;
	}
	line_put_literal(line, "|" MARKER_TAG);
	put_name(line, name);
}

/* An async begin or end, or a counter. */
static void compose_number(struct line *line, char letter, struct name name, uint64_t number)
{
	start_line(line, letter);
	if (!name.is_verbatim)
		line_put_literal(line, MARKER_TAG);
	put_name(line, name);
	line_put_literal(line, "|");
	if ((int64_t)number < 0) {
		line_put_literal(line, "-");
		number = -number;
	}
	line_put_decimal(line, number);
}

static void compose_message(struct line *line, const char *text, size_t length)
{
	start_line(line, 'I');
	if (!tracemark_is_plain(text, length))
		line_put_literal(line, MARKER_TAG MARKER_MESSAGE " ");
	put_last_field(line, text, length);
}

static void compose_ext(struct line *line, const struct mark *mark)
{
	static const struct tracemark_site nowhere;

	start_instant(line, MARKER_EXT "|");
	line_put_decimal(line, (uint8_t)mark->ext);
	line_put_literal(line, "|");
	for (size_t i = 0; i < mark->count; i++) {
		if (i)
			line_put_literal(line, ",");
		line_put_word(line, mark->words[i]);
	}
	if (!mark->site && !mark->text)
		return;
	line_put_literal(line, "|");
	put_site(line, mark->site ? mark->site : &nowhere);
	if (mark->text) {
		line_put_literal(line, "|");
		put_last_field(line, mark->text, mark->length);
	}
}

static inline void compose_span(struct line *line, struct name name,
				const struct pending_block *block, uint64_t duration_ns)
{
	start_instant(line, MARKER_SPAN "|");
	line_put_word(line, block->start_ns);
	line_put_literal(line, "|");
	line_put_decimal(line, duration_ns);
	line_put_literal(line, "|");
	put_name(line, name);
	if (block->text_length) {
		line_put_literal(line, "|");
		put_last_field(line, block->text, block->text_length);
	}
}

static inline bool write_begin(struct line *line, const struct tracemark_site *site,
			       const char *text, size_t length)
{
	struct name name;

	if (unlikely(!site_find_quickly(site)))
		declare_site(line, site);
	name = name_of(site);
	if (tracemark_process.min_duration_ns &&
	    pending_push(name.bytes, name.length, text, length))
		return true;
	compose_begin(line, name, text, length);
	return send_line(line);
}

static inline bool write_end(struct line *line, const struct tracemark_site *site)
{
	uint64_t min_duration_ns = tracemark_process.min_duration_ns, duration_ns;
	struct name name = name_of(site);
	const struct pending_block *block =
		min_duration_ns ? pending_find(name.bytes, name.length) : NULL;

	if (!block) {
		start_line(line, 'E');
		line_put_literal(line, MARKER_TAG);
		put_name(line, name);
		return send_line(line);
	}
	duration_ns = clock_ns(CLOCK_MONOTONIC) - block->start_ns;
	if (duration_ns >= min_duration_ns)
		compose_span(line, name, block, duration_ns);
	pending_pop(block);
	return duration_ns < min_duration_ns || send_line(line);
}

/*
 * The processor mispredicts every return to a caller from before a system call,
 * so the two commonest markers are written by functions that are one call deep.
 */
__attribute__((flatten)) uint64_t tracemark_marker_begin(const struct tracemark_site *site)
{
	int saved_errno = errno;
	struct line line;

	write_begin(&line, site, NULL, 0);
	errno = saved_errno;
	return token_for(0);
}

__attribute__((flatten)) void tracemark_marker_end(const struct tracemark_site *site)
{
	int saved_errno = errno;
	struct line line;

	write_end(&line, site);
	errno = saved_errno;
}

static bool write_expanded(const struct mark *mark, const char *text, size_t length)
{
	struct line line;

	switch (mark->kind) {
	case SHM_BEGIN:
		return write_begin(&line, mark->site, text, length);
	case SHM_END:
		return write_end(&line, mark->site);
	case SHM_ASYNC_BEGIN:
		declare_site(&line, mark->site);
		compose_number(&line, 'S', name_of(mark->site), mark->words[0]);
		break;
	case SHM_ASYNC_END:
		compose_number(&line, 'F', name_of(mark->site), mark->words[0]);
		break;
	case SHM_COUNTER:
		compose_number(&line, 'C', name_of(mark->site), mark->words[0]);
		break;
	case SHM_MESSAGE:
		compose_message(&line, text ? text : "", length);
		break;
	case SHM_FRAME:
		start_instant(&line, MARKER_FRAME);
		break;
	case SHM_SNAPSHOT:
		start_instant(&line, MARKER_SNAPSHOT);
		break;
	default:
		compose_ext(&line, mark);
	}
	return send_line(&line);
}

/* Apart, so that other markers do without this much stack. */
static __attribute__((noinline)) bool write_formatted(const struct mark *mark)
{
	char text[EXPANSION_BYTES];

	return write_expanded(mark, text, tracemark_expand(mark, text));
}

bool tracemark_marker_write(const struct mark *mark)
{
	return mark->arguments ? write_formatted(mark) :
				 write_expanded(mark, mark->text, mark->length);
}

bool tracemark_marker_write_tid_key(int fd, uint64_t tid_key)
{
	struct line line;

	start_instant(&line, MARKER_THREAD "|");
	line_put_decimal(&line, tid_key);
	return write_once(fd, line.bytes, line.length);
}
