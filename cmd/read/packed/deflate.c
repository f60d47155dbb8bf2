// SPDX-License-Identifier: MIT
/*
 * gzip, and the zlib stream of "atrace -z". libarchive does not know the second, and for
 * the first it skips the checksum and drops the last 64 KiB before a cut (seen in 3.6).
 */
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "read/packed/packed.h"

#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_OR_ZLIB_WINDOW_BITS (MAX_WBITS + 32)
#define BLOCK_BYTES (64 << 10)

/* "atrace -z" prints a line or two, this heading, and then a stream with zlib's magic. */
#define ATRACE_HEADING "TRACE:\n"
#define ZLIB_MAGIC "\x78\x9c"
#define ATRACE_PREAMBLE_MAX 256

/* Where the stream of "atrace -z" starts, or 0 if this is something else. */
static size_t atrace_stream_offset(struct text head)
{
	const char *heading = memmem(head.ptr, min(head.len, ATRACE_PREAMBLE_MAX),
				     ATRACE_HEADING ZLIB_MAGIC, strlen(ATRACE_HEADING ZLIB_MAGIC));

	return heading ? (size_t)(heading - head.ptr) + strlen(ATRACE_HEADING) : 0;
}

static bool is_gzip(struct text head)
{
	return text_take_prefix(&head, GZIP_MAGIC);
}

static bool deflate_recognises(struct text head)
{
	return is_gzip(head) || atrace_stream_offset(head);
}

static bool is_damage(int status)
{
	return status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR;
}

/* Unpacks all that the stream has been given, and leaves zlib's last word in *status. */
static int inflate_block(z_stream *stream, int *status, struct input *plain, struct error *err)
{
	u8 block[BLOCK_BYTES];
	int ret;

	do {
		stream->next_out = block;
		stream->avail_out = sizeof(block);
		*status = inflate(stream, Z_NO_FLUSH);
		ret = input_append(plain, block, sizeof(block) - stream->avail_out, err);
		if (*status == Z_STREAM_END) /* another member may follow */
			inflateReset(stream);
	} while (!ret && !is_damage(*status) &&
		 (stream->avail_in || (*status == Z_OK && !stream->avail_out)));
	return ret;
}

static int deflate_unpack(struct input *packed, struct input *plain, struct error *err)
{
	u64 offset = is_gzip(packed->head) ? 0 : atrace_stream_offset(packed->head);
	z_stream stream = { 0 };
	u8 block[BLOCK_BYTES];
	int status = Z_OK, ret = 0;

	if (inflateInit2(&stream, GZIP_OR_ZLIB_WINDOW_BITS) != Z_OK)
		alloc_failed();
	for (; !ret && offset < packed->size && !is_damage(status); offset += sizeof(block)) {
		ssize_t size = input_read(packed, offset, block, sizeof(block), err);

		stream.next_in = block;
		stream.avail_in = (uInt)size;
		ret = size < 0 ? (int)size : inflate_block(&stream, &status, plain, err);
	}
	inflateEnd(&stream);
	plain->truncated = status != Z_STREAM_END;
	return ret;
}

const struct packed_format packed_deflate = { deflate_recognises, deflate_unpack };
