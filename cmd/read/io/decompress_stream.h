/* SPDX-License-Identifier: MIT */
/* Unpacks a whole input that is gzip or zstd, as a stream. unpack.h is for blocks within one. */
#ifndef READ_IO_DECOMPRESS_STREAM_H
#define READ_IO_DECOMPRESS_STREAM_H

#include "read/io/input.h"

bool inflate_recognises(struct text head);

/* Writes what packed holds to fd. Returns 0, 1 if the stream was cut or damaged, or -errno. */
int inflate_input(struct input *packed, int fd, struct error *err);

#endif
