// SPDX-License-Identifier: MIT
#include "record/flight/backlog.h"

#include <zstd.h>

#include "base/alloc.h"

/* Small enough to stay in the cache, and to be a fine step for the memory limit. */
#define BLOCK_BYTES (256 << 10)
#define COMPRESSION_LEVEL (-1)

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

void backlog_add(struct backlog *backlog, const struct event *event)
{
	size_t size = event_packed_size(event);

	event_pack(buf_reserve(&backlog->open, size), event);
	backlog->open.len += size;
	if (event_has_time(event) && !(event->flags & EVENT_DISPLACED))
		backlog->last_ns = max(backlog->last_ns, event->ts);
	if (backlog->open.len >= BLOCK_BYTES)
		close_block(backlog);
}

s64 backlog_oldest_end_ns(const struct backlog *backlog)
{
	return backlog->oldest ? backlog->oldest->end_ns : S64_MAX;
}

static int send_packed(char *data, size_t size, struct sink *sink)
{
	int ret = 0;

	for (size_t at = 0; ret >= 0 && at < size;) {
		const struct event *event = event_unpack(data + at);

		at += event_packed_size(event);
		ret = sink_put(sink, event);
	}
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
	return send_packed(plain, size, sink);
}

int backlog_take_all(struct backlog *backlog, struct sink *sink)
{
	int ret = 0;

	while (ret >= 0 && backlog->oldest)
		ret = backlog_take_oldest(backlog, sink);
	if (ret >= 0)
		ret = send_packed(backlog->open.data, backlog->open.len, sink);
	backlog->open.len = 0;
	return ret;
}

void backlog_release(struct backlog *backlog)
{
	while (backlog->oldest)
		drop_oldest(backlog);
	buf_release(&backlog->open);
	buf_release(&backlog->scratch);
	ZSTD_freeCCtx(backlog->compressor);
}
