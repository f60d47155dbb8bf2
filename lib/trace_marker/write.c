/* SPDX-License-Identifier: MIT */
#include "lib/trace_marker/write.h"

#include <errno.h>
#include <stdio.h>

#include "lib/core/deferred_printf.h"
#include "lib/core/min_duration.h"
#include "lib/core/sites.h"
#include "lib/protocol/marker_encode.h"
#include "lib/trace_marker/file.h"

static struct marker_pid pid;

void tracemark_marker_set_pid(pid_t new_pid)
{
	pid = tracemark_encode_pid((uint32_t)new_pid);
}

/* A line is on the stack, because the kernel cannot always fault in the page of a literal. */
static inline bool send_line(const struct marker_line *line)
{
	return marker_file_write(line->bytes, line->length, true);
}

static inline struct marker_string string_of(const char *string)
{
	return (struct marker_string){ string ? string : "", string ? strlen(string) : 0 };
}

static inline struct marker_name name_of(const struct tracemark_site *site)
{
	const struct known_site *known = site_find_quickly(site);

	if (likely(known && known->verbatim_length && site->name))
		return (struct marker_name){ { site->name, known->verbatim_length }, true };
	return tracemark_examine_name(string_of(site->name));
}

static struct marker_site site_of(const struct tracemark_site *site)
{
	return (struct marker_site){ site->line, string_of(site->name), string_of(site->function),
				     string_of(site->file) };
}

/* An atrace name runs to the end of its line, so a site needs a line of its own, once. */
static __attribute__((noinline)) void declare_site(struct marker_line *line,
						   const struct tracemark_site *site, bool is_wait)
{
	struct marker_site strings;
	struct known_site known;

	if (!site->file && !is_wait)
		return;
	/* Without room to remember it, a wait is declared each time. */
	if (tracemark_site_find(site, &known) ? known.id : !is_wait)
		return;
	strings = site_of(site);
	strings.is_wait = is_wait;
	tracemark_encode_site(line, &pid, &strings);
	known.id = 1;
	if (tracemark_examine_name(strings.name).is_verbatim)
		known.verbatim_length = (uint32_t)strings.name.length;
	if (marker_file_write(line->bytes, line->length, false))
		tracemark_site_remember(&known);
}

static void encode_ext(struct marker_line *line, const struct mark *mark)
{
	struct marker_ext_record record = { .kind = (uint8_t)mark->ext,
					    .words = mark->words,
					    .count = mark->count,
					    .text = { mark->text, mark->length } };
	struct marker_site site;

	if (mark->site) {
		site = site_of(mark->site);
		record.site = &site;
	}
	tracemark_encode_ext(line, &pid, &record);
}

/* The program's locale may have a decimal point of any bytes. */
static __attribute__((noinline)) void encode_real_counter(struct marker_line *line,
							  const struct mark *mark)
{
	char number[2 * MARKER_NUMBER_BYTES], *point, *fraction;
	double value;

	memcpy(&value, &mark->words[1], sizeof(value));
	snprintf(number, sizeof(number), "%.17g", value);
	point = number + strspn(number, "0123456789+-e");
	if (*point) {
		fraction = point + strcspn(point, "0123456789");
		*point = '.';
		memmove(point + 1, fraction, strlen(fraction) + 1);
	}
	tracemark_encode_real_counter(line, &pid, name_of(mark->site), number);
}

static inline struct marker_string text_of_held(const struct held *block)
{
	return (struct marker_string){ (const char *)block->data, block->size };
}

void tracemark_marker_write_late_begin(const struct held *block)
{
	struct marker_string name = { held_name(block), block->name_length };
	int saved_errno = errno;
	struct marker_line line;

	tracemark_encode_late_begin(&line, &pid, block->ns, clock_ns(CLOCK_MONOTONIC),
				    tracemark_examine_name(name), text_of_held(block));
	send_line(&line);
	errno = saved_errno;
}

static inline bool hold_begin(struct marker_name name, struct marker_string text)
{
	struct min_duration_filter *filter = thread_filter();
	struct held_input begin = held_input_now(name.string.bytes, name.string.length, text.bytes,
						 text.bytes ? text.length : 0);

	return filter && min_duration_begin(filter, HELD_BLOCK, &begin);
}

static inline bool write_begin(struct marker_line *line, const struct tracemark_site *site,
			       struct marker_string text, bool is_wait)
{
	struct marker_name name;

	if (unlikely(!site_find_quickly(site)))
		declare_site(line, site, is_wait);
	name = name_of(site);
	if (tracemark_process.min_duration_ns && hold_begin(name, text))
		return true;
	tracemark_encode_begin(line, &pid, name, text);
	return send_line(line);
}

/* The line stays empty if the block is dropped. */
struct span_line {
	struct marker_line *line;
	struct marker_name name;
};

static inline void encode_span(void *context, const struct held *block, uint64_t end_ns)
{
	const struct span_line *span = context;

	tracemark_encode_span(span->line, &pid, block->ns, end_ns, span->name, text_of_held(block));
}

static inline bool filter_end(struct marker_line *line, struct marker_name name)
{
	struct min_duration_filter *filter = thread_filter();
	struct held_input end = held_input_now(name.string.bytes, name.string.length, NULL, 0);

	line->length = 0;
	return filter && min_duration_end(filter, end, tracemark_send_late, encode_span,
					  &(struct span_line){ line, name });
}

static inline bool write_end(struct marker_line *line, const struct tracemark_site *site)
{
	struct marker_name name = name_of(site);

	if (!tracemark_process.min_duration_ns || !filter_end(line, name))
		tracemark_encode_end(line, &pid, name);
	else if (!line->length)
		return true;
	return send_line(line);
}

/*
 * The processor mispredicts every return to a caller from before a system call,
 * so the two commonest markers are written by functions that are one call deep.
 */
__attribute__((flatten)) uint64_t tracemark_marker_begin(const struct tracemark_site *site)
{
	int saved_errno = errno;
	struct marker_line line;

	write_begin(&line, site, MARKER_NO_STRING, false);
	errno = saved_errno;
	return token_for(0);
}

__attribute__((flatten)) void tracemark_marker_end(const struct tracemark_site *site)
{
	int saved_errno = errno;
	struct marker_line line;

	write_end(&line, site);
	errno = saved_errno;
}

static bool write_expanded(const struct mark *mark, struct marker_string text)
{
	struct marker_line line;

	switch (mark->kind) {
	case SHM_BEGIN:
		return write_begin(&line, mark->site, text, mark->is_wait);
	case SHM_END:
		return write_end(&line, mark->site);
	case SHM_ASYNC_BEGIN:
		declare_site(&line, mark->site, false);
		tracemark_encode_async(&line, &pid, true, name_of(mark->site), mark->words[0]);
		break;
	case SHM_ASYNC_END:
		tracemark_encode_async(&line, &pid, false, name_of(mark->site), mark->words[0]);
		break;
	case SHM_COUNTER:
		if (mark->count > 1)
			encode_real_counter(&line, mark);
		else
			tracemark_encode_counter(&line, &pid, name_of(mark->site),
						 (int64_t)mark->words[0]);
		break;
	case SHM_MESSAGE:
		tracemark_encode_message(&line, &pid, text.bytes ? text : MARKER_NO_STRING);
		break;
	case SHM_FRAME:
		tracemark_encode_frame(&line, &pid, text);
		break;
	case SHM_SNAPSHOT:
		tracemark_encode_snapshot(&line, &pid);
		break;
	default:
		if ((uint8_t)mark->ext == TRACEMARK_EXT_FIBER && mark->count)
			tracemark_encode_fiber(&line, &pid, mark->words[0]);
		else
			encode_ext(&line, mark);
	}
	return send_line(&line);
}

/* Apart, so that other markers do without this much stack. */
static __attribute__((noinline)) bool write_formatted(const struct mark *mark)
{
	char text[EXPANSION_BYTES];

	return write_expanded(mark, (struct marker_string){ text, tracemark_expand(mark, text) });
}

bool tracemark_marker_write(const struct mark *mark)
{
	return mark->arguments ?
		       write_formatted(mark) :
		       write_expanded(mark, (struct marker_string){ mark->text, mark->length });
}

bool tracemark_marker_write_tid_key(int fd, uint64_t tid_key)
{
	struct marker_line line;

	tracemark_encode_thread(&line, &pid, tid_key);
	return write_once(fd, line.bytes, line.length);
}
