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

struct flight_ring_block {
	struct flight_ring_block *next;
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

static void close_block(struct flight_ring *ring)
{
	size_t size = ZSTD_compressBound(ring->open.len);
	char *packed = buf_reserve(&ring->scratch, size);
	struct flight_ring_block *block;

	ring->compressor = ring->compressor ?: ZSTD_createCCtx();
	if (!ring->compressor)
		alloc_failed();
	size = checked(ZSTD_compressCCtx(ring->compressor, packed, size, ring->open.data,
					 ring->open.len, COMPRESSION_LEVEL));
	block = xmalloc(sizeof(*block) + size);
	*block = (struct flight_ring_block){ NULL, ring->last_ns, size, ring->open.len };
	memcpy(block->data, packed, size);

	*(ring->oldest ? &ring->newest->next : &ring->oldest) = block;
	ring->newest = block;
	ring->bytes += size;
	ring->blocks_closed++;
	ring->open.len = 0;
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

void flight_ring_add(struct flight_ring *ring, const struct event *event)
{
	size_t size = event_packed_size(event);
	const struct event *packed = event;

	if (size > sizeof(*event))
		packed = event_pack(buf_reserve(&ring->packed, size), event);
	buf_put_byte(&ring->open, event->kind);
	put_changes(&ring->open, &ring->last_added[event->kind], packed);
	buf_put(&ring->open, packed + 1, size - sizeof(*event));

	if (event_has_time(event) && !(event->flags & EVENT_BACKDATED))
		ring->last_ns = max(ring->last_ns, event->ts);
	if (ring->open.len >= BLOCK_BYTES)
		close_block(ring);
}

s64 flight_ring_oldest_end_ns(const struct flight_ring *ring)
{
	return ring->oldest ? ring->oldest->end_ns : S64_MAX;
}

/* Valid until the next is added or taken. */
static const struct event *take_event(struct flight_ring *ring, struct cursor *in)
{
	union event_words *last = &ring->last_taken[cursor_u8(in)];
	struct event *packed;
	size_t rest;

	take_changes(in, last);
	rest = event_packed_size(&last->event) - sizeof(*packed);
	if (!rest)
		return &last->event;
	packed = (struct event *)buf_reserve(&ring->packed, sizeof(*packed) + rest);
	*packed = last->event;
	memcpy(packed + 1, cursor_take(in, rest), rest);
	return event_unpack(packed);
}

static int send_events(struct flight_ring *ring, const char *data, size_t size, struct sink *sink)
{
	struct cursor in = cursor_of(data, size);
	int ret = 0;

	while (ret >= 0 && cursor_left(&in))
		ret = sink_put(sink, take_event(ring, &in));
	return ret;
}

static void drop_oldest(struct flight_ring *ring)
{
	struct flight_ring_block *block = ring->oldest;

	ring->oldest = block->next;
	ring->bytes -= block->size;
	free(block);
}

int flight_ring_take_oldest(struct flight_ring *ring, struct sink *sink)
{
	const struct flight_ring_block *block = ring->oldest;
	char *plain = buf_reserve(&ring->scratch, block->plain_size);
	size_t size = checked(ZSTD_decompress(plain, block->plain_size, block->data, block->size));
	int ret;

	drop_oldest(ring);
	ret = send_events(ring, plain, size, sink);
	ring->blocks_taken++;
	return ret;
}

int flight_ring_take_all(struct flight_ring *ring, struct sink *sink)
{
	int ret = 0;

	while (ret >= 0 && ring->oldest)
		ret = flight_ring_take_oldest(ring, sink);
	if (ret >= 0)
		ret = send_events(ring, ring->open.data, ring->open.len, sink);
	ring->open.len = 0;
	return ret;
}

void flight_ring_release(struct flight_ring *ring)
{
	while (ring->oldest)
		drop_oldest(ring);
	buf_release(&ring->open);
	buf_release(&ring->scratch);
	buf_release(&ring->packed);
	ZSTD_freeCCtx(ring->compressor);
}
