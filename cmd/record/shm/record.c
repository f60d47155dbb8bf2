// SPDX-License-Identifier: MIT
#include "record/shm/record.h"

#include <math.h>

static str_id intern_copy(struct shm_reader *reader, const char **strings, size_t length)
{
	reader->string.len = 0;
	buf_put(&reader->string, *strings, length);
	*strings += length;
	return trace_intern(reader->trace, buf_text(&reader->string));
}

/* Honest entries do not overlap, which bounds what a process can make us keep. */
static struct shm_site_info *read_site(struct shm_reader *reader, struct shm_source *source, u32 id)
{
	struct shm_site_info *info;
	struct shm_site entry;
	const char *strings;
	struct site site;
	size_t words;

	if (id >= SHM_DICTIONARY_WORDS - shm_words_for(sizeof(entry)))
		return NULL;
	memcpy(&entry, &source->segment->dictionary[id], sizeof(entry));
	__atomic_signal_fence(__ATOMIC_SEQ_CST); /* the compiler may not read it again */
	words = shm_words_for(sizeof(entry) + entry.name_length + entry.function_length +
			      entry.file_length);
	if (words > SHM_DICTIONARY_WORDS - max(id, source->dictionary_words_read) ||
	    entry.name_length > SHM_TEXT_MAX || source->sites.count >= SHM_SITES_MAX)
		return NULL;
	source->dictionary_words_read += words;

	info = map_get_or_new(&source->sites, id, 0, sizeof(*info));
	strings = (const char *)&source->segment->dictionary[id] + sizeof(entry);
	info->name = intern_copy(reader, &strings, entry.name_length);
	site = (struct site){ .line = entry.line, .is_wait = entry.is_wait != 0 };
	site.function =
		entry.function_length ? intern_copy(reader, &strings, entry.function_length) : 0;
	site.file = entry.file_length ? intern_copy(reader, &strings, entry.file_length) : 0;
	if (site.function || site.file || site.is_wait)
		info->site = trace_intern_site(reader->trace, site);
	return info;
}

/* What follows the timestamp. */
static inline struct cursor body_of(const uint64_t *record, u64 head)
{
	return cursor_of(record + SHM_RECORD_WORDS_MIN,
			 (shm_head_words(head) - SHM_RECORD_WORDS_MIN) * sizeof(u64));
}

static inline const struct format *format_of(struct shm_reader *reader, struct shm_site_info *info)
{
	if (unlikely(!info->format))
		info->format = format_compile(trace_string(reader->trace, info->name));
	return info->format;
}

int shm_record_text(struct shm_reader *reader, struct shm_site_info *info, const uint64_t *record,
		    u64 head, struct split_text *text)
{
	char *room = reader->patterns + reader->pattern_bytes;
	struct cursor body = body_of(record, head);
	unsigned int form = shm_head_detail(head);

	if (form == SHM_ARGUMENTS && info && format_of(reader, info)) {
		format_expand(info->format, &body, room, text);
	} else if (form == SHM_TEXT) {
		text->pattern = take_shm_text(&body, room);
		text->count = 0;
	} else {
		return form == SHM_NO_TEXT ? 0 : -1;
	}
	if (unlikely(body.overrun))
		return -1;
	return text->count || shm_head_kind(head) != SHM_BEGIN || !info ||
	       !text_equal(text->pattern, trace_text(reader->trace, info->name));
}

static bool read_whole_text(struct shm_reader *reader, struct shm_site_info *info,
			    const uint64_t *record, u64 head, struct event *event)
{
	struct split_text text;
	int found = shm_record_text(reader, info, record, head, &text);

	if (found > 0)
		event->text = split_text_join(&text, reader->text);
	return found >= 0;
}

static bool read_ext(struct shm_reader *reader, u64 head, struct cursor *body, struct event *event)
{
	if (shm_head_kind(head) == SHM_EXT_TEXT)
		event->text = take_shm_text(body, reader->text);
	if (!event->text.len)
		event->text = TEXT_NONE;
	if (event->name && !trace_text(reader->trace, event->name).len)
		event->name = 0;
	event->kind = EVENT_EXT;
	event->ext.kind = shm_head_detail(head);
	event->ext.words = reader->ext_words;
	while (cursor_left(body) && event->ext.count < EXT_WORDS_MAX)
		reader->ext_words[event->ext.count++] = take_shm_word(body);
	return !cursor_left(body);
}

static bool read_counter(struct cursor *body, struct event *event)
{
	u64 word = take_shm_word(body);

	event->kind = EVENT_COUNTER;
	event->site = 0;
	event->counter.is_real = cursor_left(body);
	if (!event->counter.is_real) {
		event->counter.value = (s64)word;
		return true;
	}
	word = take_shm_word(body);
	memcpy(&event->counter.real, &word, sizeof(word));
	return isfinite(event->counter.real);
}

static void read_frame(struct shm_reader *reader, unsigned int form, struct cursor *body,
		       struct event *event)
{
	struct text set = form == SHM_TEXT ? take_shm_text(body, reader->text) : TEXT_NONE;

	event->kind = EVENT_FRAME;
	if (set.len)
		event->name = trace_intern_transient(reader->trace, set);
}

static void read_loss(struct shm_reader *reader, struct chunk_cursor *cursor, struct cursor *body,
		      struct event *event)
{
	u64 count = take_shm_word(body);
	s64 since_ns = convert_time(reader, cursor, take_shm_word(body));

	cursor->source->drops_reported += count;
	event->kind = EVENT_LOST;
	event->lost.count = count && count < DROPS_MAX ? (s64)count : -1;
	event->lost.until_ns = event->ts;
	event->ts = min(event->ts, since_ns);
}

static bool read_body(struct shm_reader *reader, struct chunk_cursor *cursor,
		      struct shm_site_info *info, const uint64_t *record, u64 head,
		      struct cursor *body, struct event *event)
{
	unsigned int form = shm_head_detail(head);

	switch (shm_head_kind(head)) {
	case SHM_BEGIN:
		event->kind = EVENT_BEGIN;
		return info && read_whole_text(reader, info, record, head, event);
	case SHM_END:
		event->kind = EVENT_END;
		event->site = 0;
		return info;
	case SHM_ASYNC_BEGIN:
	case SHM_ASYNC_END:
		event->kind =
			shm_head_kind(head) == SHM_ASYNC_END ? EVENT_ASYNC_END : EVENT_ASYNC_BEGIN;
		event->span.id = take_shm_word(body);
		event->span.scope = cursor->pid;
		return info;
	case SHM_COUNTER:
		return read_counter(body, event) && info;
	case SHM_MESSAGE:
		event->kind = EVENT_MESSAGE;
		event->name = 0;
		event->text = text_of("");
		return read_whole_text(reader, info, record, head, event);
	case SHM_FRAME:
		read_frame(reader, form, body, event);
		return !info;
	case SHM_LOST:
		read_loss(reader, cursor, body, event);
		return !info;
	case SHM_EXT:
		if (form != TRACEMARK_EXT_FIBER)
			return read_ext(reader, head, body, event);
		event->kind = EVENT_FIBER;
		event->span.id = take_shm_word(body);
		event->span.scope = cursor->pid;
		return !info;
	case SHM_EXT_TEXT:
		return read_ext(reader, head, body, event);
	default:
		return false;
	}
}

bool shm_record_read(struct shm_reader *reader, struct chunk_cursor *cursor, const uint64_t *record,
		     u64 head, struct shm_site_info **info, struct event *event)
{
	struct cursor body = body_of(record, head);
	u32 id = shm_head_site(head);

	*info = NULL;
	if (id) {
		*info = map_get(&cursor->source->sites, id, 0) ?:
				read_site(reader, cursor->source, id);
		if (unlikely(!*info))
			return false;
		event->name = (*info)->name;
		event->site = (*info)->site;
	}
	return read_body(reader, cursor, *info, record, head, &body, event) && !body.overrun;
}
