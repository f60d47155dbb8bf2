/* SPDX-License-Identifier: MIT */
/* Input that is compressed, or in an archive, or both. It is unpacked to a temporary file. */
#ifndef READ_PACKED_PACKED_H
#define READ_PACKED_PACKED_H

#include "read/io/input.h"

/*
 * Takes off every layer of packing. If that runs into damage, the input is what came
 * before it, and is marked as truncated. -ENODATA is an archive with no capture in it.
 */
int packed_open(struct input *input, struct error *err);
bool packed_recognises(struct text head);

/* One kind of layer. */
struct packed_format {
	bool (*recognises)(struct text head);
	/* Fills plain, which is empty, and sets plain->truncated if the layer is damaged. */
	int (*unpack)(struct input *packed, struct input *plain, struct error *err);
};

extern const struct packed_format packed_archive, packed_compressed, packed_deflate, packed_zstd;

#endif
