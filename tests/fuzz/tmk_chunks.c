// SPDX-License-Identifier: MIT
/*
 * What lies inside a .tmk file's compression and checksums, which a fuzzer
 * cannot get past. The input is chunks, each a u8 kind, a u16 size and bytes.
 */
#include <zstd.h>

#include "format/tmk.h"
#include "support/fuzz.h"

static void put_chunk(struct buf *file, u8 kind, struct text plain)
{
	static char stored[ZSTD_COMPRESSBOUND(UINT16_MAX)];
	size_t size = ZSTD_compress(stored, sizeof(stored), plain.ptr, plain.len, -5);
	size_t header = file->len;

	buf_put_le(file, kind, 4);
	buf_put_le(file, size, 4);
	buf_put_le(file, plain.len, 4);
	buf_put_le(file, tmk_checksum(file->data + header, (struct text){ stored, size }), 4);
	buf_put(file, stored, size);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cursor chunks = cursor_of(data, size);
	struct buf file = { 0 };

	buf_put_string(&file, TMK_MAGIC);
	buf_put_le(&file, TMK_MAJOR, 2);
	buf_put_le(&file, TMK_MINOR, 2);
	while (cursor_left(&chunks)) {
		u8 kind = cursor_u8(&chunks);
		size_t wanted = cursor_u16(&chunks);

		put_chunk(&file, kind, cursor_text(&chunks, min(wanted, cursor_left(&chunks))));
	}
	fuzz_capture("tmk", buf_text(&file));
	buf_release(&file);
	return 0;
}
