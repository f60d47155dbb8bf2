/* SPDX-License-Identifier: MIT */
/* Unpacks a whole input that is gzip or zstd, as a stream. unpack.h is for blocks within one. */
#ifndef READ_INFLATE_H
#define READ_INFLATE_H

#include "read/input.h"

bool inflate_recognises(struct text head);

/* Writes what packed holds to fd. Returns 0, 1 if the stream was cut or damaged, or -errno. */
int inflate_input(struct input *packed, int fd, struct error *err);

#endif
