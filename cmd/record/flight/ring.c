// SPDX-License-Identifier: MIT
/*
 * An event differs in few words from the last one of its kind, and zstd takes its
 * time by the byte. So each is stored as
 *
 *   u8 kind, u16 mask of the words that changed, a varint for each change, the rest
 *
 * where the rest is what event_pack() puts after the structure.
 */
#include "record/flight/ring.h"

#include <zstd.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "format/tmk.h"

/* Small enough to stay in the cache, and to be a fine step for the memory limit. */
#define BLOCK_BYTES (64 << 10)
#define COMPRESSION_LEVEL (-1)

typedef u16 word_mask;
_Static_assert(EVENT_WORDS <= sizeof(word_mask) * 8, "a mask has a bit for each word");

struct backlog_block {
	struct backlog_block *next;
	s64 end_ns;
	size_t size, plain_size;
	char data[];
};

/* With buffers that are large enough, zstd can only run out of memory. */
static size_t checked(size_t zstd_result)
{
	if (ZSTD_isError(zstd_result))
		alloc_failed();
	return zstd_result;
}

static void close_block(struct backlog *backlog)
{
	size_t size = ZSTD_compressBound(backlog->open.len);
	char *packed = buf_reserve(&backlog->scratch, size);
	struct backlog_block *block;

	backlog->compressor = backlog->compressor ?: ZSTD_createCCtx();
	if (!backlog->compressor)
		alloc_failed();
	size = checked(ZSTD_compressCCtx(backlog->compressor, packed, size, backlog->open.data,
					 backlog->open.len, COMPRESSION_LEVEL));
	block = xmalloc(sizeof(*block) + size);
	*block = (struct backlog_block){ NULL, backlog->last_ns, size, backlog->open.len };
	memcpy(block->data, packed, size);

	*(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = block;
	backlog->newest = block;
	backlog->bytes += size;
	backlog->open.len = 0;
}

static void put_changes(struct buf *out, union event_words *last, const struct event *event)
{
	size_t mask_at = out->len;
	word_mask mask = 0;

	buf_put(out, &mask, sizeof(mask));
	for (size_t i = 0; i < EVENT_WORDS; i++) {
		u64 word;

		memcpy(&word, (const char *)event + i * sizeof(word), sizeof(word));
		if (word == last->words[i])
			continue;
		mask |= BIT(i);
		buf_put_varint(out, zigzag((s64)(word - last->words[i])));
		last->words[i] = word;
	}
	memcpy(out->data + mask_at, &mask, sizeof(mask));
}

static void take_changes(struct cursor *in, union event_words *last)
{
	word_mask mask;

	memcpy(&mask, cursor_take(in, sizeof(mask)), sizeof(mask));
	for (; mask; mask &= mask - 1)
		last->words[__builtin_ctz(mask)] += (u64)unzigzag(cursor_varint(in));
}

void backlog_add(struct backlog *backlog, const struct event *event)
{
	size_t size = event_packed_size(event);
	const struct event *packed = event;

	if (size > sizeof(*event))
		packed = event_pack(buf_reserve(&backlog->packed, size), event);
	buf_put_byte(&backlog->open, event->kind);
	put_changes(&backlog->open, &backlog->last_added[event->kind], packed);
	buf_put(&backlog->open, packed + 1, size - sizeof(*event));

	if (event_has_time(event) && !(event->flags & EVENT_BACKDATED))
		backlog->last_ns = max(backlog->last_ns, event->ts);
	if (backlog->open.len >= BLOCK_BYTES)
		close_block(backlog);
}

s64 backlog_oldest_end_ns(const struct backlog *backlog)
{
	return backlog->oldest ? backlog->oldest->end_ns : S64_MAX;
}

/* Valid until the next is added or taken. */
static const struct event *take_event(struct backlog *backlog, struct cursor *in)
{
	union event_words *last = &backlog->last_taken[cursor_u8(in)];
	struct event *packed;
	size_t rest;

	take_changes(in, last);
	rest = event_packed_size(&last->event) - sizeof(*packed);
	if (!rest)
		return &last->event;
	packed = (struct event *)buf_reserve(&backlog->packed, sizeof(*packed) + rest);
	*packed = last->event;
	memcpy(packed + 1, cursor_take(in, rest), rest);
	return event_unpack(packed);
}

static int send_events(struct backlog *backlog, const char *data, size_t size, struct sink *sink)
{
	struct cursor in = cursor_of(data, size);
	int ret = 0;

	while (ret >= 0 && cursor_left(&in))
		ret = sink_put(sink, take_event(backlog, &in));
	return ret;
}

static void drop_oldest(struct backlog *backlog)
{
	struct backlog_block *block = backlog->oldest;

	backlog->oldest = block->next;
	backlog->bytes -= block->size;
	free(block);
}

int backlog_take_oldest(struct backlog *backlog, struct sink *sink)
{
	const struct backlog_block *block = backlog->oldest;
	char *plain = buf_reserve(&backlog->scratch, block->plain_size);
	size_t size = checked(ZSTD_decompress(plain, block->plain_size, block->data, block->size));

	drop_oldest(backlog);
	return send_events(backlog, plain, size, sink);
}

int backlog_take_all(struct backlog *backlog, struct sink *sink)
{
	int ret = 0;

	while (ret >= 0 && backlog->oldest)
		ret = backlog_take_oldest(backlog, sink);
	if (ret >= 0)
		ret = send_events(backlog, backlog->open.data, backlog->open.len, sink);
	backlog->open.len = 0;
	return ret;
}

void backlog_release(struct backlog *backlog)
{
	while (backlog->oldest)
		drop_oldest(backlog);
	buf_release(&backlog->open);
	buf_release(&backlog->scratch);
	buf_release(&backlog->packed);
	ZSTD_freeCCtx(backlog->compressor);
}
