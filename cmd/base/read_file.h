/* SPDX-License-Identifier: MIT */
/* Small files, such as those of /proc and /sys. */
#ifndef BASE_READ_FILE_H
#define BASE_READ_FILE_H

#include "base/buf.h"

/* Replaces the contents of out with a whole file, however little stat() knows of it. */
bool read_file(struct buf *out, const char *path_format, ...) printf_like(2, 3);

#endif
