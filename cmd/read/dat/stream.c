// SPDX-License-Identifier: MIT
#include "read/dat/dat.h"

#define NAME_BYTES_MAX 512

void dat_stream_fail(struct dat_stream *stream, const char *problem)
{
	if (!stream->error)
		stream->error = error_set(stream->dat->source->err, -EBADMSG, "%s in its %s",
					  problem, stream->subject);
}

static void fail_at_end(struct dat_stream *stream)
{
	dat_stream_fail(stream, stream->unpacked ? "the file is damaged" :
						   "the file is cut short or damaged");
}

static u64 bytes_left(const struct dat_stream *stream)
{
	u64 end = stream->unpacked ? stream->window.len : stream->dat->source->input->size;

	return end - min(end, stream->offset);
}

static const char *fetch(struct dat_stream *stream, size_t size)
{
	struct source *source = stream->dat->source;
	char *to;
	ssize_t got;

	if (stream->unpacked)
		return size ? stream->window.data + stream->offset : "";
	to = buf_reserve(&stream->window, size);
	got = input_read(source->input, stream->offset, to, size, source->err);
	if (got < 0)
		stream->error = (int)got;
	else if ((size_t)got < size)
		fail_at_end(stream);
	return to;
}

struct cursor dat_take(struct dat_stream *stream, u64 size)
{
	struct cursor cursor = cursor_of(NULL, 0);
	const char *bytes = NULL;

	if (size > bytes_left(stream))
		fail_at_end(stream);
	else if (size > LIMIT_CHUNK_BYTES)
		dat_stream_fail(stream, "there is a block over the limit of 256 MiB");
	if (!stream->error)
		bytes = fetch(stream, size);
	if (!stream->error) {
		cursor = cursor_of(bytes, size);
		stream->offset += size;
	}
	cursor.big_endian = stream->dat->kernel->big_endian;
	return cursor;
}

u64 dat_take_uint(struct dat_stream *stream, size_t size)
{
	struct cursor cursor = dat_take(stream, size);

	return cursor_uint(&cursor, size);
}

struct text dat_take_string(struct dat_stream *stream)
{
	u64 start = stream->offset, most = bytes_left(stream);
	struct cursor cursor = dat_take(stream, min(most, NAME_BYTES_MAX));
	struct text text = cursor_string(&cursor);

	if (cursor.overrun)
		fail_at_end(stream);
	stream->offset = start + text.len + 1;
	return text;
}

struct text dat_take_blob(struct dat_stream *stream, size_t size_of_size)
{
	struct cursor cursor = dat_take(stream, dat_take_uint(stream, size_of_size));

	return cursor_text(&cursor, cursor_left(&cursor));
}

void dat_stream_unpack(struct dat_stream *stream)
{
	u64 packed_size = dat_take_uint(stream, sizeof(u32));
	u64 size = dat_take_uint(stream, sizeof(u32));
	struct cursor packed = dat_take(stream, packed_size);
	struct buf plain = { 0 };

	if (size > LIMIT_CHUNK_BYTES)
		dat_stream_fail(stream, "there is a chunk over the limit of 256 MiB");
	if (!stream->error && size &&
	    !unpack(&stream->dat->unpacker, cursor_text(&packed, packed_size), size, &plain))
		dat_stream_fail(stream, "compressed data is damaged");
	buf_release(&stream->window);
	stream->window = plain;
	stream->offset = 0;
	stream->unpacked = true;
}
