// SPDX-License-Identifier: MIT
#include "base/read_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define READ_BYTES 4096

bool read_file(struct buf *out, const char *path_format, ...)
{
	char path[PATH_MAX];
	ssize_t count;
	va_list args;
	int fd;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	out->len = 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	while ((count = read(fd, buf_reserve(out, READ_BYTES), READ_BYTES)) > 0)
		out->len += (size_t)count;
	close(fd);
	return count == 0;
}
