// SPDX-License-Identifier: MIT
#include "read/io/decompress_block.h"

#include <zlib.h>

#include "base/alloc.h"

static bool unpack_zstd(struct unpacker *unpacker, struct text packed, char *to, size_t size)
{
	if (!unpacker->zstd)
		unpacker->zstd = ZSTD_createDCtx();
	if (!unpacker->zstd)
		alloc_failed();
	return ZSTD_decompressDCtx(unpacker->zstd, to, size, packed.ptr, packed.len) == size;
}

static bool unpack_zlib(struct text packed, char *to, size_t size)
{
	uLongf got = size;

	return uncompress((Bytef *)to, &got, (const Bytef *)packed.ptr, packed.len) == Z_OK &&
	       got == size;
}

bool unpack(struct unpacker *unpacker, struct text packed, size_t size, struct buf *out)
{
	bool done = false;

	if (out->capacity <= size)
		buf_release(out);
	out->len = 0;
	if (unpacker->packing == PACKING_ZSTD)
		done = unpack_zstd(unpacker, packed, buf_reserve(out, size), size);
	else if (unpacker->packing == PACKING_ZLIB)
		done = unpack_zlib(packed, buf_reserve(out, size), size);
	if (done)
		out->len = size;
	return done;
}

void unpacker_release(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	unpacker->zstd = NULL;
}
