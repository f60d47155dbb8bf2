/* SPDX-License-Identifier: MIT */
/* Decompresses blocks whose plain size is known beforehand. */
#ifndef READ_IO_DECOMPRESS_BLOCK_H
#define READ_IO_DECOMPRESS_BLOCK_H

#include <zstd.h>

#include "base/buf.h"

enum packing { PACKING_NONE, PACKING_ZSTD, PACKING_ZLIB };

/* Zero it and set packing; release it after use. */
struct unpacker {
	enum packing packing;
	ZSTD_DCtx *zstd;
};

/*
 * Replaces out's contents. False unless packed holds exactly size bytes, which the caller
 * bounds.
 */
bool unpack(struct unpacker *unpacker, struct text packed, size_t size, struct buf *out);
void unpacker_release(struct unpacker *unpacker);

#endif
