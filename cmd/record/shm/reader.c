// SPDX-License-Identifier: MIT
#include "record/shm/reader.h"

#include <errno.h>
#include <signal.h>

#include "base/alloc.h"
#include "lib/protocol/ext_instrument.h"
#include "record/shm/record.h"

#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

_Static_assert(SHM_TEXT_MAX <= SPLIT_TEXT_BYTES_MAX, "a batch takes any text");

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

static int send_batch(struct shm_reader *reader)
{
	struct event_batch batch = { reader->batch, reader->batch_count };
	int ret = batch.count ? sink_put_batch(reader->sink, batch) : 0;

	reader->batch_count = reader->pattern_bytes = 0;
	return min(ret, 0);
}

static inline bool is_call_or_return(u64 head)
{
	return head == shm_head(SHM_EXT, TRACEMARK_EXT_CALL, SHM_RECORD_WORDS_MIN + 1, 0) ||
	       head == shm_head(SHM_EXT, TRACEMARK_EXT_RETURN, SHM_RECORD_WORDS_MIN + 1, 0);
}

static inline struct repeat *repeat_slot(struct shm_reader *reader, struct repeat_key key)
{
	return &reader->repeats[(key.head + key.writer + (key.location << 1)) * HASH_MULTIPLIER >>
				(64 - REPEAT_BITS)];
}

/* While the batch is empty, as that refers to repeats. */
static void remember(struct shm_reader *reader, struct repeat_key key, struct shm_site_info *info,
		     const struct event *event)
{
	bool may_have_text = event->kind == EVENT_MESSAGE || shm_head_kind(key.head) == SHM_BEGIN;
	enum repeat_kind kind;

	if (event->kind == EVENT_EXT && shm_head_kind(key.head) == SHM_EXT)
		kind = REPEAT_WITH_WORDS;
	else if (may_have_text && shm_head_detail(key.head) != SHM_NO_TEXT &&
		 (event->text.ptr || shm_head_words(key.head) > SHM_RECORD_WORDS_MIN))
		kind = REPEAT_WITH_TEXT;
	else if (event->kind == EVENT_BEGIN || event->kind == EVENT_END)
		kind = REPEAT_PLAIN;
	else
		return;
	*repeat_slot(reader, key) = (struct repeat){ key, kind, info, { .event = *event } };
}

static int send_record(struct shm_reader *reader, struct chunk_cursor *cursor)
{
	const uint64_t *record = &cursor->chunk->data[cursor->at];
	struct event event = reader->blank;
	u64 head = read_once(record);
	u32 words = shm_head_words(head);
	struct repeat_key key = { head, cursor->writer };
	struct shm_site_info *info;

	if (unlikely(words < SHM_RECORD_WORDS_MIN || words > cursor->end - cursor->at))
		return give_up_chunk(reader, cursor);
	event.ts = cursor->ns;
	event.tid = cursor->tid;
	cursor->at += words;
	if (unlikely(shm_head_kind(head) == SHM_SNAPSHOT)) {
		reader->snapshot_wanted = true;
		return 0;
	}
	if (unlikely(!shm_record_read(reader, cursor, record, head, &info, &event)))
		return give_up_chunk(reader, cursor);
	if (is_call_or_return(head)) {
		key.location = event.ext.words[0];
		if (reader->call_namer && !reader->call_namer->name(reader->call_namer, &event))
			return 0;
	}
	remember(reader, key, info, &event);
	return sink_put(reader->sink, &event);
}

static int identify_thread(struct shm_reader *reader, struct chunk_cursor *cursor)
{
	struct shm_chunk_header header = cursor->chunk->header;
	struct shm_source *source = cursor->source;
	int ret;

	__atomic_signal_fence(__ATOMIC_SEQ_CST); /* the compiler may not read it again */
	if (!source->number)
		source->number = ++reader->sources_seen;
	ret = reader->identify(reader, source, &header, cursor->ns, &cursor->tid);
	cursor->pid = shm_chunk_pid(source, &header);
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

/* For a record that may take up to room words. NULL if none like it was sent lately. */
static inline struct repeat *find_repeat(struct shm_reader *reader, const uint64_t *record,
					 u64 head, size_t room, u64 writer)
{
	struct repeat_key key = { head, writer };
	struct repeat *repeat;

	if (unlikely(shm_head_words(key.head) > room))
		return NULL;
	if (is_call_or_return(key.head))
		key.location = read_once(&record[SHM_RECORD_WORDS_MIN]);
	repeat = repeat_slot(reader, key);
	if (unlikely(repeat->key.head != key.head || repeat->key.writer != key.writer ||
		     repeat->key.location != key.location))
		return NULL;
	return repeat;
}

static inline bool has_room_for_text(const struct shm_reader *reader)
{
	return reader->pattern_bytes <= BATCH_PATTERN_BYTES;
}

/* For the occurrence at this index of the batch. False if the record has to go by itself. */
static inline bool add_text(struct shm_reader *reader, const struct repeat *repeat,
			    const uint64_t *record, size_t index)
{
	struct split_text *text = &reader->texts[index];
	int found;

	if (repeat->kind != REPEAT_WITH_TEXT || !has_room_for_text(reader))
		return false;
	found = shm_record_text(reader, repeat->site, record, repeat->key.head, text);
	if (found > 0) {
		reader->batch[index].text = text;
		reader->pattern_bytes += text->pattern.len;
	}
	return found >= 0;
}

/*
 * The bulk of most recordings. Adds the cursor's record to the batch if it is a repeat, and then
 * those that follow it before before_ns. Returns how many.
 */
static size_t batch_repeats(struct shm_reader *reader, struct chunk_cursor *cursor, s64 before_ns)
{
	const uint64_t *record = &cursor->chunk->data[cursor->at];
	const uint64_t *end = &cursor->chunk->data[cursor->end];
	const struct tick_interval interval =
		cursor->counts_ticks ? reader->clock.interval : (struct tick_interval){ 0 };
	size_t first = reader->batch_count, count = first;
	s64 last_ns = cursor->ns, ns = last_ns;
	u64 writer = cursor->writer;

	do {
		u64 head = read_once(record);
		struct repeat *repeat =
			find_repeat(reader, record, head, (size_t)(end - record), writer);

		if (unlikely(!repeat))
			break;
		ns = max(ns, last_ns);
		reader->batch[count] = (struct event_occurrence){ &repeat->repeated, ns };
		if (unlikely(repeat->kind != REPEAT_PLAIN) &&
		    !add_text(reader, repeat, record, count))
			break;
		last_ns = ns;
		record += shm_head_words(head); /* the repeat's copy would wait for the lookup */
		__builtin_prefetch((const char *)record + SHM_PREFETCH_BYTES);
	} while (++count < BATCH_OCCURRENCES && end - record >= SHM_RECORD_WORDS_MIN &&
		 tick_interval_ns(&interval, read_once(&record[1]), &ns) && ns < before_ns);
	cursor->at = (u32)(record - cursor->chunk->data);
	cursor->ns = last_ns;
	reader->batch_count = count;
	return count - first;
}

/* The cursor's record, which no batch can take. */
static out_of_line int send_alone(struct shm_reader *reader, struct chunk_cursor *cursor)
{
	const uint64_t *record = &cursor->chunk->data[cursor->at];
	struct repeat *repeat = find_repeat(reader, record, read_once(record),
					    cursor->end - cursor->at, cursor->writer);
	struct event *event;

	if (!repeat || repeat->kind != REPEAT_WITH_WORDS)
		return send_record(reader, cursor);
	event = &repeat->repeated.event;
	event->ts = cursor->ns;
	for (u32 i = 0; i < event->ext.count; i++)
		reader->ext_words[i] = read_once(&record[SHM_RECORD_WORDS_MIN + i]);
	cursor->at += shm_head_words(repeat->key.head);
	return sink_put(reader->sink, event);
}

/* Only to spare the others a search. */
static inline bool may_be_batched(const struct chunk_cursor *cursor)
{
	u64 head = read_once(&cursor->chunk->data[cursor->at]);
	u8 kind = shm_head_kind(head);

	return kind == SHM_BEGIN || kind == SHM_END || kind == SHM_MESSAGE ||
	       is_call_or_return(head);
}

/* Sends the first cursor's records for as long as they come before all others. */
static int send_run(struct shm_reader *reader, s64 until_ns)
{
	struct chunk_cursor *cursor = reader->ready.items[0].value;
	s64 rival_ns = next_rival_ns(&reader->ready);

	do {
		int ret = 0;

		if (!may_be_batched(cursor) ||
		    !batch_repeats(reader, cursor, min(rival_ns, until_ns)))
			ret = send_batch(reader) ?: send_alone(reader, cursor);
		else if (reader->batch_count == BATCH_OCCURRENCES || !has_room_for_text(reader))
			ret = send_batch(reader);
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

		if (cursor->writer)
			ret = send_run(reader, until_ns);
		else
			ret = send_batch(reader) ?: identify_thread(reader, cursor);
	}
	if (ret >= 0)
		ret = send_batch(reader);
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
	buf_release(&reader->string);
}
