// SPDX-License-Identifier: MIT
#include "record/shm/reader.h"

#include <errno.h>
#include <math.h>
#include <signal.h>

#include "base/alloc.h"
#include "record/shm/deferred_printf.h"

#define DROPS_MAX (1LL << 48)
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

#define read_once(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)

struct chunk_cursor {
	struct shm_source *source;
	struct shm_chunk *chunk;
	u32 at, end; /* words */
	s64 ns; /* of the record at "at", once it is queued */
	u64 writer; /* the source and the thread; 0 until that is identified */
	s32 pid, tid;
	bool counts_ticks;
	bool is_closed;
	bool is_damaged;
};

struct shm_site_info {
	str_id name;
	u32 site;
	struct format *format; /* NULL until it is needed */
};

static void scan_chunk(struct shm_source *source, size_t index)
{
	struct chunk_cursor *cursor = vec_at(&source->cursors, index);
	struct shm_chunk *chunk = &source->segment->chunks[index];
	u32 used;

	cursor->source = source;
	cursor->chunk = chunk;

	/* In this order: a closed chunk does not grow. */
	cursor->is_closed =
		__atomic_load_n(&chunk->header.owner, __ATOMIC_ACQUIRE) == SHM_CHUNK_CLOSED;
	used = __atomic_load_n(&chunk->header.used, __ATOMIC_ACQUIRE);
	cursor->end = max(cursor->at, min(used, (u32)SHM_CHUNK_WORDS));
	if (cursor->is_damaged)
		cursor->at = cursor->end;
	cursor->counts_ticks = read_once(&chunk->header.clock) != SHM_CLOCK_MONOTONIC;
}

void shm_source_scan(struct shm_source *source)
{
	for (size_t i = 0; i < SHM_CLAIM_WORDS; i++) {
		u64 bits = __atomic_load_n(&source->segment->header.claimed[i], __ATOMIC_ACQUIRE);

		for (; bits; bits &= bits - 1)
			scan_chunk(source, i * 64 + (size_t)__builtin_ctzll(bits));
	}
}

void shm_source_recycle(struct shm_source *source)
{
	source->has_unread = false;
	vec_for_each(cursor, &source->cursors) {
		size_t index = (size_t)(cursor - source->cursors.items);

		source->has_unread |= cursor->at < cursor->end;
		if (!cursor->is_closed || cursor->at < cursor->end)
			continue;
		cursor->chunk->header.used = 0;
		cursor->chunk->header.owner = 0;
		*cursor = (struct chunk_cursor){ 0 };
		__atomic_fetch_and(&source->segment->header.claimed[index / 64],
				   ~(1ULL << index % 64), __ATOMIC_RELEASE);
	}
}

void shm_source_init(struct shm_source *source, struct shm_segment *segment, pid_t pid)
{
	*source = (struct shm_source){ .segment = segment, .pid = pid };
}

void shm_source_skip(struct shm_source *source)
{
	source->drops_reported = read_once(&source->segment->header.dropped);
	shm_source_scan(source);
	vec_for_each(cursor, &source->cursors)
		cursor->at = cursor->end;
	shm_source_recycle(source);
}

void shm_source_close_orphans(struct shm_source *source)
{
	vec_for_each(cursor, &source->cursors) {
		struct shm_chunk_header *header = cursor->chunk ? &cursor->chunk->header : NULL;
		u32 owner = header ? __atomic_load_n(&header->owner, __ATOMIC_ACQUIRE) : 0;

		if (owner && owner != SHM_CHUNK_CLOSED && read_once(&header->is_inherited) &&
		    tgkill((pid_t)read_once(&header->pid), (pid_t)owner, 0) < 0 && errno == ESRCH)
			__atomic_store_n(&header->owner, SHM_CHUNK_CLOSED, __ATOMIC_RELAXED);
	}
}

static void free_site(void *value)
{
	struct shm_site_info *info = value;

	free(info->format);
	free(info);
}

void shm_source_release(struct shm_source *source)
{
	vec_release(&source->cursors);
	map_release(&source->sites, free_site);
}

static str_id intern_copy(struct shm_reader *reader, const char **strings, size_t length)
{
	reader->text.len = 0;
	buf_put(&reader->text, *strings, length);
	*strings += length;
	return trace_intern(reader->trace, buf_text(&reader->text));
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

static inline s64 convert_time(struct shm_reader *reader, const struct chunk_cursor *cursor,
			       u64 stamp)
{
	s64 first_ns, last_ns;

	if (likely(cursor->counts_ticks))
		return tick_clock_ns(&reader->clock, stamp);
	stamp -= (u64)cursor->source->clock_offset_ns;
	first_ns = tick_clock_first_ns(&reader->clock);
	last_ns = tick_clock_last_ns(&reader->clock);
	return stamp > (u64)last_ns ? last_ns : max((s64)stamp, first_ns);
}

/* Finds the time of the cursor's next record. False if it has none that is due. */
static inline bool advance(struct shm_reader *reader, struct chunk_cursor *cursor, s64 until_ns)
{
	s64 ns;

	if (cursor->end - cursor->at < SHM_RECORD_WORDS_MIN)
		return false;
	__builtin_prefetch((const char *)&cursor->chunk->data[cursor->at] + SHM_PREFETCH_BYTES);
	ns = convert_time(reader, cursor, read_once(&cursor->chunk->data[cursor->at + 1]));
	if (ns > until_ns)
		return false;
	cursor->ns = max(cursor->ns, ns);
	return true;
}

void shm_reader_queue(struct shm_reader *reader, struct shm_source *source, s64 until_ns)
{
	vec_for_each(cursor, &source->cursors)
		if (advance(reader, cursor, until_ns))
			heap_push(&reader->ready, cursor->ns,
				  (s64)read_once(&cursor->chunk->header.serial), cursor);
}

static bool read_text(struct shm_reader *reader, struct shm_site_info *info, unsigned int form,
		      struct cursor *body, struct event *event)
{
	if (form == SHM_TEXT) {
		reader->text.len = 0;
		take_shm_text(body, &reader->text);
	} else {
		if (form != SHM_ARGUMENTS || !info)
			return false;
		if (!info->format)
			info->format = format_compile(trace_string(reader->trace, info->name));
		if (!info->format || !format_expand(info->format, body, &reader->text))
			return false;
	}
	event->text = buf_text(&reader->text);
	return true;
}

static bool read_ext(struct shm_reader *reader, u64 head, struct cursor *body, struct event *event)
{
	if (shm_head_kind(head) == SHM_EXT_TEXT)
		read_text(reader, NULL, SHM_TEXT, body, event);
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
	event->kind = EVENT_FRAME;
	if (form == SHM_TEXT && read_text(reader, NULL, form, body, event) && event->text.len)
		event->name = trace_intern_transient(reader->trace, event->text);
	event->text = TEXT_NONE;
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

/* Completes an event that has its time, thread, name and site. False if the record is malformed. */
static bool read_body(struct shm_reader *reader, struct chunk_cursor *cursor,
		      struct shm_site_info *info, u64 head, struct cursor *body,
		      struct event *event)
{
	unsigned int form = shm_head_detail(head);

	switch (shm_head_kind(head)) {
	case SHM_BEGIN:
		event->kind = EVENT_BEGIN;
		if (unlikely(form != SHM_NO_TEXT)) {
			if (!read_text(reader, info, form, body, event))
				return false;
			if (text_equal(event->text, trace_text(reader->trace, event->name)))
				event->text = TEXT_NONE;
		}
		return info;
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
		return form == SHM_NO_TEXT || read_text(reader, info, form, body, event);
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

static int send_loss(struct shm_reader *reader, s32 tid, s64 ns, s64 count)
{
	struct event event = { .kind = EVENT_LOST, .ts = ns, .cpu = NO_CPU, .tid = tid };

	event.lost.count = count;
	event.lost.until_ns = ns;
	return sink_put(reader->sink, &event);
}

/* Records have no mark to find the next one by, so the rest of the chunk goes too. */
static int give_up_chunk(struct shm_reader *reader, struct chunk_cursor *cursor)
{
	cursor->is_damaged = true;
	cursor->at = cursor->end;
	trace_warn(reader->trace,
		   "process %d overwrote its markers in shared memory, and some are lost",
		   cursor->source->pid);
	return send_loss(reader, cursor->tid, cursor->ns, -1);
}

static inline struct repeat *repeat_slot(struct shm_reader *reader,
					 const struct chunk_cursor *cursor, u64 head)
{
	return &reader->repeats[(head + cursor->writer) * HASH_MULTIPLIER >> (64 - REPEAT_BITS)];
}

/*
 * Whether the head says all of a record but its time and an extension record's words. A
 * text does not last.
 */
static bool can_repeat(u64 head, const struct event *event)
{
	if (event->text.ptr)
		return false;
	if (event->kind == EVENT_BEGIN || event->kind == EVENT_END)
		return shm_head_words(head) == SHM_RECORD_WORDS_MIN;
	return event->kind == EVENT_EXT && shm_head_kind(head) == SHM_EXT;
}

static __attribute__((noinline)) int send_record(struct shm_reader *reader,
						 struct chunk_cursor *cursor)
{
	const uint64_t *record = &cursor->chunk->data[cursor->at];
	struct event event = reader->blank;
	u64 head = read_once(record);
	u32 words = shm_head_words(head), id = shm_head_site(head);
	struct shm_site_info *info = NULL;
	struct cursor body;

	if (unlikely(words < SHM_RECORD_WORDS_MIN || words > cursor->end - cursor->at))
		return give_up_chunk(reader, cursor);
	event.ts = cursor->ns;
	event.tid = cursor->tid;
	cursor->at += words;
	if (id) {
		info = map_get(&cursor->source->sites, id, 0);
		if (unlikely(!info) && !(info = read_site(reader, cursor->source, id)))
			return give_up_chunk(reader, cursor);
		event.name = info->name;
		event.site = info->site;
	}
	if (unlikely(shm_head_kind(head) == SHM_SNAPSHOT)) {
		reader->snapshot_wanted = true;
		return 0;
	}
	body = cursor_of(record + SHM_RECORD_WORDS_MIN,
			 (words - SHM_RECORD_WORDS_MIN) * sizeof(u64));
	if (unlikely(!read_body(reader, cursor, info, head, &body, &event) || body.overrun))
		return give_up_chunk(reader, cursor);
	if (can_repeat(head, &event))
		*repeat_slot(reader, cursor, head) = (struct repeat){ head, cursor->writer, event };
	return sink_put(reader->sink, &event);
}

static int identify_thread(struct shm_reader *reader, struct chunk_cursor *cursor)
{
	struct shm_chunk_header header = cursor->chunk->header;
	struct shm_source *source = cursor->source;
	int ret;

	__atomic_signal_fence(__ATOMIC_SEQ_CST); /* the compiler may not read it again */
	ret = reader->identify(reader, source, &header, cursor->ns, &cursor->tid);
	cursor->pid = shm_chunk_pid(source, &header);
	if (!source->number)
		source->number = ++reader->sources_seen;
	cursor->writer = source->number << 32 | (u32)cursor->tid;
	return ret;
}

/* The time before which the first cursor of the queue is sure to stay the first. */
static s64 next_rival_ns(const heap_t *ready)
{
	s64 ns = S64_MAX;

	for (size_t child = 1; child <= 2 && child < ready->count; child++)
		ns = min(ns, ready->items[child].key);
	return ns;
}

/* The bulk of most recordings. Returns NULL if no record like this one was sent lately. */
static inline const struct event *read_repeat(struct shm_reader *reader,
					      struct chunk_cursor *cursor)
{
	const uint64_t *record = &cursor->chunk->data[cursor->at];
	u64 head = read_once(record);
	struct repeat *repeat = repeat_slot(reader, cursor, head);
	u32 words = shm_head_words(head);

	if (unlikely(repeat->head != head || repeat->writer != cursor->writer ||
		     words > cursor->end - cursor->at))
		return NULL;
	for (u32 i = SHM_RECORD_WORDS_MIN; i < words; i++)
		reader->ext_words[i - SHM_RECORD_WORDS_MIN] = read_once(&record[i]);
	cursor->at += words;
	repeat->event.ts = cursor->ns;
	return &repeat->event;
}

/* Sends the first cursor's records for as long as they come before all others. */
static int send_run(struct shm_reader *reader, s64 until_ns)
{
	struct chunk_cursor *cursor = reader->ready.items[0].value;
	s64 rival_ns = next_rival_ns(&reader->ready);
	int ret;

	do {
		const struct event *repeat = read_repeat(reader, cursor);

		ret = likely(repeat) ? sink_put(reader->sink, repeat) : send_record(reader, cursor);
		if (unlikely(ret < 0 || !advance(reader, cursor, until_ns))) {
			heap_pop(&reader->ready);
			return ret;
		}
	} while (cursor->ns < rival_ns);
	heap_update_top(&reader->ready, cursor->ns, reader->ready.items[0].tie);
	return 0;
}

int shm_reader_send(struct shm_reader *reader, s64 until_ns)
{
	int ret = 0;

	reader->blank.cpu = NO_CPU;
	while (reader->ready.count && ret >= 0) {
		struct chunk_cursor *cursor = reader->ready.items[0].value;

		ret = cursor->writer ? send_run(reader, until_ns) : identify_thread(reader, cursor);
	}
	reader->ready.count = 0;
	return min(ret, 0);
}

int shm_reader_send_loss(struct shm_reader *reader, s64 count)
{
	return send_loss(reader, NO_TID, tick_clock_last_ns(&reader->clock),
			 count > 0 && count < DROPS_MAX ? count : -1);
}

int shm_reader_send_drops(struct shm_reader *reader, struct shm_source *source)
{
	u64 count = read_once(&source->segment->header.dropped) - source->drops_reported;

	if (!count)
		return 0;
	source->drops_reported += count;
	return shm_reader_send_loss(reader, (s64)count);
}

void shm_reader_release(struct shm_reader *reader)
{
	tick_clock_release(&reader->clock);
	vec_release(&reader->ready);
	buf_release(&reader->text);
}
