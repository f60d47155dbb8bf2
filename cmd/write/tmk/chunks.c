// SPDX-License-Identifier: MIT
/* The .tmk sink: decides when chunks end, and compresses and writes them. */
#include <zstd.h>

#include "base/alloc.h"
#include "write/tmk/columns.h"
#include "write/tmk/outline.h"
#include "write/tmk/tmk.h"

#define LEVEL_FOR_TEXT 3
#define LEVEL_FOR_NUMBERS 1

/* A segment ends with a chunk, or when it is this many times as long as it should be. */
#define SEGMENT_STRETCH 4

struct tmk_writer {
	struct sink sink;
	FILE *out;
	struct error *err;
	u64 bytes_written;

	ZSTD_CCtx *zstd;
	struct buf stored; /* the chunk that is being put together */
	size_t plain_size;

	struct outliner *outliner; /* NULL without an index */
	struct sink outline;
	size_t segment_events;
	u32 headers_checksum;
	bool has_outlines;

	struct definitions definitions;
	struct columns columns;
};

static int write_bytes(struct tmk_writer *writer, struct text bytes)
{
	if (fwrite(bytes.ptr, 1, bytes.len, writer->out) != bytes.len)
		return error_errno(writer->err, "cannot write the trace");
	writer->bytes_written += bytes.len;
	return 0;
}

/* Each part of a chunk is a zstd frame of its own, and so gets its own statistics. */
static void add_frame(struct tmk_writer *writer, struct text plain, int level)
{
	size_t room = ZSTD_compressBound(plain.len);
	size_t size = ZSTD_compressCCtx(writer->zstd, buf_reserve(&writer->stored, room), room,
					plain.ptr, plain.len, level);

	/* With room enough, only an allocation can fail. */
	if (ZSTD_isError(size))
		alloc_failed();
	writer->stored.len += size;
	writer->plain_size += plain.len;
}

static int end_chunk(struct tmk_writer *writer, enum tmk_chunk kind)
{
	struct buf header = { 0 };
	int ret;

	/* Equal sizes would say that it is not compressed. */
	if (writer->stored.len && writer->stored.len == writer->plain_size)
		add_frame(writer, text_of(""), LEVEL_FOR_NUMBERS);

	buf_put_le(&header, kind, sizeof(u32));
	buf_put_le(&header, writer->stored.len, sizeof(u32));
	buf_put_le(&header, writer->plain_size, sizeof(u32));
	buf_put_le(&header, tmk_checksum(header.data, buf_text(&writer->stored)), sizeof(u32));
	writer->headers_checksum = tmk_checksum_headers(writer->headers_checksum, header.data);
	ret = write_bytes(writer, buf_text(&header));
	if (ret >= 0)
		ret = write_bytes(writer, buf_text(&writer->stored));
	buf_release(&header);
	writer->stored.len = writer->plain_size = 0;
	return ret;
}

static int write_file_header(struct tmk_writer *writer)
{
	struct buf header = { 0 };
	int ret;

	buf_put_string(&header, TMK_MAGIC);
	buf_put_le(&header, TMK_MAJOR, sizeof(u16));
	buf_put_le(&header, TMK_MINOR, sizeof(u16));
	ret = write_bytes(writer, buf_text(&header));
	buf_release(&header);
	return ret;
}

/* A file starts with definitions, even if there are none. */
static int write_definitions(struct tmk_writer *writer)
{
	struct buf *pending = &writer->definitions.pending;
	bool first = !writer->bytes_written;
	int ret = first ? write_file_header(writer) : 0;

	define_changes(&writer->definitions);
	if (ret < 0 || (!pending->len && !first))
		return ret;
	add_frame(writer, buf_text(pending), LEVEL_FOR_TEXT);
	pending->len = 0;
	return end_chunk(writer, TMK_CHUNK_DEFINITIONS);
}

static int write_events(struct tmk_writer *writer, enum tmk_chunk kind)
{
	struct columns *columns = &writer->columns;
	struct buf index = { 0 };

	buf_put_varint(&index, columns->event_count);
	buf_put_varint(&index, TMK_COLUMN_COUNT);
	for (int i = 0; i < TMK_COLUMN_COUNT; i++)
		buf_put_varint(&index, columns->bytes[i].len);
	add_frame(writer, buf_text(&index), LEVEL_FOR_NUMBERS);
	buf_release(&index);

	for (int i = 0; i < TMK_COLUMN_COUNT; i++)
		add_frame(writer, buf_text(&columns->bytes[i]),
			  i == TMK_TEMPLATES ? LEVEL_FOR_TEXT : LEVEL_FOR_NUMBERS);
	columns_clear(columns);
	return end_chunk(writer, kind);
}

static int write_pending(struct tmk_writer *writer)
{
	int ret = write_definitions(writer);

	return ret >= 0 && writer->columns.event_count ? write_events(writer, TMK_CHUNK_EVENTS) :
							 ret;
}

/* An outline has to fit one chunk. All that it refers to is defined already. */
static int put_outline(struct sink *sink, const struct event *event)
{
	struct tmk_writer *writer = container_of(sink, struct tmk_writer, outline);

	return columns_add(&writer->columns, event) ? -E2BIG : 0;
}

static int end_segment(struct tmk_writer *writer)
{
	if (outliner_end_segment(writer->outliner, &writer->outline)) {
		writer->has_outlines = true;
		return write_events(writer, TMK_CHUNK_OUTLINE);
	}
	columns_clear(&writer->columns);
	return end_chunk(writer, TMK_CHUNK_OUTLINE);
}

static int write_index(struct tmk_writer *writer)
{
	struct buf index = { 0 };

	buf_put_le(&index, writer->headers_checksum, sizeof(u32));
	outliner_put_index(writer->outliner, &index);
	add_frame(writer, buf_text(&index), LEVEL_FOR_NUMBERS);
	buf_release(&index);
	return end_chunk(writer, TMK_CHUNK_INDEX);
}

static int flush_file(struct tmk_writer *writer)
{
	return fflush(writer->out) ? error_errno(writer->err, "cannot write the trace") : 0;
}

static bool is_stored(const struct event *event)
{
	return !(event->flags & EVENT_DECODED) && tmk_kinds[event->kind].number;
}

static int write_full_chunk(struct tmk_writer *writer)
{
	int ret = write_pending(writer);

	if (ret < 0)
		columns_clear(&writer->columns);
	return ret;
}

static int tmk_put_batch(struct sink *sink, struct event_batch batch)
{
	struct tmk_writer *writer = container_of(sink, struct tmk_writer, sink);
	int ret = 0;

	while (batch.count && ret >= 0)
		if (columns_add_batch(&writer->columns, &batch))
			ret = write_full_chunk(writer);
	return ret;
}

static int tmk_put(struct sink *sink, const struct event *event)
{
	struct tmk_writer *writer = container_of(sink, struct tmk_writer, sink);

	if (!is_stored(event) || likely(!columns_add(&writer->columns, event)))
		return 0;
	return write_full_chunk(writer);
}

static int put_indexed(struct sink *sink, const struct event *event)
{
	struct tmk_writer *writer = container_of(sink, struct tmk_writer, sink);
	size_t events = writer->segment_events;
	int ret;

	if (!is_stored(event))
		return 0;
	ret = outliner_add(writer->outliner, event);
	if (ret < 0 || (!columns_add(&writer->columns, event) &&
			!outliner_has(writer->outliner, SEGMENT_STRETCH * events)))
		return ret;
	ret = write_full_chunk(writer);
	return ret < 0 || !outliner_has(writer->outliner, events) ? ret : end_segment(writer);
}

struct sink *tmk_writer_open(struct trace *trace, FILE *out, struct error *err)
{
	struct tmk_writer *writer = xnew(struct tmk_writer);

	writer->sink = (struct sink){ tmk_put, tmk_put_batch };
	writer->out = out;
	writer->err = err;
	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		alloc_failed();
	writer->definitions.trace = trace;
	columns_init(&writer->columns, &writer->definitions);
	return &writer->sink;
}

void tmk_writer_add_index(struct sink *sink, size_t segment_events)
{
	struct tmk_writer *writer = container_of(sink, struct tmk_writer, sink);

	writer->sink = (struct sink){ put_indexed }; /* a batch would pass the outliner by */
	writer->outline.put = put_outline;
	writer->outliner = outliner_new(writer->definitions.trace, writer->err);
	writer->segment_events = segment_events;
}

int tmk_writer_flush(struct sink *sink)
{
	struct tmk_writer *writer = container_of(sink, struct tmk_writer, sink);
	int ret = write_pending(writer);

	return ret < 0 ? ret : flush_file(writer);
}

int tmk_writer_finish(struct sink *sink)
{
	struct tmk_writer *writer = container_of(sink, struct tmk_writer, sink);
	int ret = write_pending(writer);

	if (ret >= 0 && writer->has_outlines)
		ret = write_index(writer);
	if (ret >= 0)
		ret = end_chunk(writer, TMK_CHUNK_END);
	return ret < 0 ? ret : flush_file(writer);
}

u64 tmk_writer_bytes(const struct sink *sink)
{
	return container_of(sink, const struct tmk_writer, sink)->bytes_written;
}

void tmk_writer_close(struct sink *sink)
{
	struct tmk_writer *writer;

	if (!sink)
		return;
	writer = container_of(sink, struct tmk_writer, sink);
	outliner_free(writer->outliner);
	columns_release(&writer->columns);
	definitions_release(&writer->definitions);
	buf_release(&writer->stored);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}
