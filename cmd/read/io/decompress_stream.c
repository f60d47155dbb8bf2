// SPDX-License-Identifier: MIT
#include "read/io/decompress_stream.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/output.h"

#define GZIP_MAGIC "\x1f\x8b"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define GZIP_OR_ZLIB_WINDOW_BITS (MAX_WBITS + 32)
/*
 * "atrace -z" prints a line or two, this heading, and a zlib stream, which starts with
 * this magic.
 */
#define ATRACE_HEADING "TRACE:\n"
#define ZLIB_MAGIC "\x78\x9c"
#define ATRACE_PREAMBLE_MAX 256
#define BLOCK_BYTES (128 << 10)

enum step { STEP_MORE, STEP_END_OF_STREAM, STEP_DAMAGED };

struct inflater {
	ZSTD_DStream *zstd; /* NULL for gzip */
	z_stream gzip;
	ZSTD_inBuffer in;
	ZSTD_outBuffer out;
	char packed[BLOCK_BYTES], plain[BLOCK_BYTES];
};

/* Where the stream of "atrace -z" starts, or 0 if this is something else. */
static size_t atrace_stream_offset(struct text head)
{
	const char *heading = memmem(head.ptr, min(head.len, ATRACE_PREAMBLE_MAX),
				     ATRACE_HEADING ZLIB_MAGIC, strlen(ATRACE_HEADING ZLIB_MAGIC));

	return heading ? (size_t)(heading - head.ptr) + strlen(ATRACE_HEADING) : 0;
}

bool inflate_recognises(struct text head)
{
	return text_take_prefix(&head, GZIP_MAGIC) || text_take_prefix(&head, ZSTD_MAGIC) ||
	       atrace_stream_offset(head);
}

static enum step step_zstd(struct inflater *inflater)
{
	size_t result = ZSTD_decompressStream(inflater->zstd, &inflater->out, &inflater->in);

	if (ZSTD_isError(result))
		return STEP_DAMAGED;
	return result ? STEP_MORE : STEP_END_OF_STREAM;
}

static enum step step_gzip(struct inflater *inflater)
{
	z_stream *gzip = &inflater->gzip;
	int result;

	gzip->next_in = (const u8 *)inflater->packed + inflater->in.pos;
	gzip->avail_in = (uInt)(inflater->in.size - inflater->in.pos);
	gzip->next_out = (u8 *)inflater->plain;
	gzip->avail_out = BLOCK_BYTES;
	result = inflate(gzip, Z_NO_FLUSH);
	inflater->in.pos = inflater->in.size - gzip->avail_in;
	inflater->out.pos = BLOCK_BYTES - gzip->avail_out;
	if (result == Z_STREAM_END) /* another member may follow */
		return inflateReset(gzip) == Z_OK ? STEP_END_OF_STREAM : STEP_DAMAGED;
	return result == Z_OK || result == Z_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

/* Unpacks all of the bytes in inflater->packed. Returns the last step, or -errno. */
static int inflate_block(struct inflater *inflater, size_t size, int fd)
{
	enum step step;
	int ret;

	inflater->in = (ZSTD_inBuffer){ inflater->packed, size, 0 };
	do {
		inflater->out = (ZSTD_outBuffer){ inflater->plain, BLOCK_BYTES, 0 };
		step = inflater->zstd ? step_zstd(inflater) : step_gzip(inflater);
		ret = write_all(fd, inflater->plain, inflater->out.pos);
	} while (!ret && step != STEP_DAMAGED &&
		 (inflater->in.pos < size ||
		  (step == STEP_MORE && inflater->out.pos == BLOCK_BYTES)));
	return ret ? ret : (int)step;
}

static int inflate_blocks(struct inflater *inflater, struct input *packed, int fd,
			  struct error *err)
{
	int step = STEP_MORE;

	for (u64 offset = atrace_stream_offset(packed->head);
	     offset < packed->size && step != STEP_DAMAGED; offset += BLOCK_BYTES) {
		ssize_t size = input_read(packed, offset, inflater->packed, BLOCK_BYTES, err);

		if (size < 0)
			return (int)size;
		step = inflate_block(inflater, (size_t)size, fd);
		if (step < 0)
			return error_set(err, step, "cannot unpack to a temporary file: %s",
					 strerror(-step));
	}
	return step != STEP_END_OF_STREAM;
}

int inflate_input(struct input *packed, int fd, struct error *err)
{
	struct inflater *inflater = xnew(struct inflater);
	struct text head = packed->head;
	bool ready;
	int ret;

	if (!text_take_prefix(&head, ZSTD_MAGIC)) {
		ready = inflateInit2(&inflater->gzip, GZIP_OR_ZLIB_WINDOW_BITS) == Z_OK;
	} else {
		inflater->zstd = ZSTD_createDStream();
		ready = inflater->zstd != NULL;
	}
	ret = ready ? inflate_blocks(inflater, packed, fd, err) :
		      error_set(err, -ENOMEM, "no memory to unpack it");
	ZSTD_freeDStream(inflater->zstd);
	inflateEnd(&inflater->gzip);
	free(inflater);
	return ret;
}
