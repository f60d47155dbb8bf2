// SPDX-License-Identifier: MIT
/* zstd. libarchive drops the last 128 KiB before a cut or before stray bytes (seen in 3.6). */
#include <zstd.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "read/packed/packed.h"

/* pzstd starts with a skippable frame. */
static bool zstd_recognises(struct text head)
{
	struct cursor start = cursor_of(head.ptr, head.len);
	u32 magic = cursor_u32(&start);

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

/* Unpacks all of in, and leaves libzstd's last word in *status, which is 0 at a frame's end. */
static int decompress_input(ZSTD_DStream *stream, ZSTD_inBuffer in, size_t *status,
			    struct input *plain, struct error *err)
{
	u8 block[ZSTD_BLOCKSIZE_MAX];
	ZSTD_outBuffer out;
	int ret;

	do {
		out = (ZSTD_outBuffer){ block, sizeof(block), 0 };
		*status = ZSTD_decompressStream(stream, &out, &in);
		ret = input_append(plain, block, out.pos, err);
	} while (!ret && !ZSTD_isError(*status) &&
		 (in.pos < in.size || (*status && out.pos == out.size)));
	return ret;
}

static int zstd_unpack(struct input *packed, struct input *plain, struct error *err)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	u8 block[ZSTD_BLOCKSIZE_MAX];
	size_t status = 0;
	int ret = 0;

	if (!stream)
		alloc_failed();
	for (u64 offset = 0; !ret && offset < packed->size && !ZSTD_isError(status);
	     offset += sizeof(block)) {
		ssize_t size = input_read(packed, offset, block, sizeof(block), err);
		ZSTD_inBuffer in = { block, (size_t)size, 0 };

		ret = size < 0 ? (int)size : decompress_input(stream, in, &status, plain, err);
	}
	ZSTD_freeDStream(stream);
	plain->truncated = status != 0;
	return ret;
}

const struct packed_format packed_zstd = { zstd_recognises, zstd_unpack };
