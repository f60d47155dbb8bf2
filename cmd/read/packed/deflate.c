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
#define ATRACE_HEADING "TRACE:"
#define ZLIB_MAGIC "\x78\x9c"
#define ATRACE_PREAMBLE_MAX 4096

/*
 * The terminal of an adb shell puts a CR before every LF, those in the compressed stream too,
 * and Windows adds another. The heading's line end shows how many.
 */
#define ADDED_CRS_MAX 2

struct deflate_stream {
	u64 offset; /* 0 for gzip */
	size_t added_crs;
};

/* Where the stream of "atrace -z" starts; the offset is 0 if this is something else. */
static struct deflate_stream find_atrace_stream(struct text head)
{
	struct text preamble = { head.ptr, min(head.len, ATRACE_PREAMBLE_MAX) };
	const char *heading = text_find(preamble, ATRACE_HEADING);
	struct deflate_stream stream = { 0 };

	if (!heading)
		return stream;
	text_skip(&preamble, (size_t)(heading - head.ptr) + strlen(ATRACE_HEADING));
	while (stream.added_crs < ADDED_CRS_MAX && text_take_prefix(&preamble, "\r"))
		stream.added_crs++;
	if (text_take_prefix(&preamble, "\n" ZLIB_MAGIC))
		stream.offset = (u64)(preamble.ptr - head.ptr) - strlen(ZLIB_MAGIC);
	return stream;
}

/* Returns the size that is left. */
static size_t remove_added_crs(u8 *block, size_t size, size_t added_crs)
{
	size_t kept = 0, crs = 0;

	for (size_t i = 0; i < size; i++) {
		if (block[i] == '\n')
			kept -= min(crs, added_crs);
		crs = block[i] == '\r' ? crs + 1 : 0;
		block[kept++] = block[i];
	}
	return kept;
}

/* Returns how many bytes of the stream it put in block, or -errno. */
static ssize_t read_block(struct input *packed, struct deflate_stream *from, u8 *block,
			  struct error *err)
{
	ssize_t size = input_read(packed, from->offset, block, BLOCK_BYTES, err);

	if (size <= 0)
		return size;
	/* These CRs may belong to an LF in the next block. */
	if (size == BLOCK_BYTES) {
		for (size_t i = 0; i < from->added_crs && block[size - 1] == '\r'; i++)
			size--;
	}
	from->offset += (u64)size;
	return from->added_crs ? (ssize_t)remove_added_crs(block, (size_t)size, from->added_crs) :
				 size;
}

static bool is_gzip(struct text head)
{
	return text_take_prefix(&head, GZIP_MAGIC);
}

static bool deflate_recognises(struct text head)
{
	return is_gzip(head) || find_atrace_stream(head).offset;
}

static bool is_damage(int status)
{
	return status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR;
}

/* Unpacks all that the stream has been given, and leaves zlib's last word in *status. */
static int inflate_block(z_stream *stream, bool has_members, int *status, struct input *plain,
			 struct error *err)
{
	u8 block[BLOCK_BYTES];
	int ret;

	do {
		stream->next_out = block;
		stream->avail_out = sizeof(block);
		*status = inflate(stream, Z_NO_FLUSH);
		ret = input_append(plain, block, sizeof(block) - stream->avail_out, err);
		if (*status == Z_STREAM_END && !has_members)
			break;
		if (*status == Z_STREAM_END)
			inflateReset(stream);
	} while (!ret && !is_damage(*status) &&
		 (stream->avail_in || (*status == Z_OK && !stream->avail_out)));
	return ret;
}

static int deflate_unpack(struct input *packed, struct input *plain, struct error *err)
{
	/* Another member may follow in gzip. What follows atrace's stream is a shell's prompt. */
	bool has_members = is_gzip(packed->head);
	struct deflate_stream from =
		has_members ? (struct deflate_stream){ 0 } : find_atrace_stream(packed->head);
	z_stream stream = { 0 };
	u8 block[BLOCK_BYTES];
	int status = Z_OK, ret = 0;

	if (inflateInit2(&stream, GZIP_OR_ZLIB_WINDOW_BITS) != Z_OK)
		alloc_failed();
	while (!ret && !is_damage(status) && (has_members || status != Z_STREAM_END)) {
		ssize_t size = read_block(packed, &from, block, err);

		if (size <= 0) {
			ret = (int)size;
			break;
		}
		stream.next_in = block;
		stream.avail_in = (uInt)size;
		ret = inflate_block(&stream, has_members, &status, plain, err);
	}
	inflateEnd(&stream);
	plain->truncated = status != Z_STREAM_END;
	return ret;
}

const struct packed_format packed_deflate = { deflate_recognises, deflate_unpack };
