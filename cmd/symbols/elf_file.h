/* SPDX-License-Identifier: MIT */
/* One executable or library on disk: from an address in it to names and source lines. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include "base/buf.h"

/* What the address is. */
enum image_query {
	IMAGE_FUNCTION, /* the start of a function */
	IMAGE_RETURN, /* where a call returns to: gives a frame for each inlined function too */
	IMAGE_VARIABLE,
};

struct image;

/* Takes the descriptor. Returns NULL if the file is not ELF. */
struct image *image_open(int fd, const char *path);

/*
 * Appends frames, innermost first: a name and a file, each ended by a NUL and
 * empty if unknown, then a line as a varint. address is as in the ELF file.
 */
void image_describe(struct image *image, enum image_query query, u64 address, struct buf *out);

#endif
