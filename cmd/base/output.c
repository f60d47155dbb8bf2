// SPDX-License-Identifier: MIT
#include "base/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define STREAM_BUFFER_BYTES (64 << 10)

static bool made_by_us_or_root(const struct stat *status)
{
	return status->st_uid == geteuid() || status->st_uid == 0;
}

/*
 * Devices and pipes cannot be replaced, nor can /dev/stdout and its like, which
 * are links. Somebody else's link or pipe could lead anywhere, so it is not used.
 */
static bool is_written_in_place(const char *path)
{
	struct stat name, target;

	if (lstat(path, &name) < 0 || stat(path, &target) < 0 || !made_by_us_or_root(&name))
		return false;
	return !S_ISREG(target.st_mode) || (S_ISLNK(name.st_mode) && (!strncmp(path, "/dev/", 5) ||
								      !strncmp(path, "/proc/", 6)));
}

static int create_temporary(struct output *out, const char *path, mode_t mode)
{
	const char *slash = strrchr(path, '/');
	int directory_len = slash ? (int)(slash - path) + 1 : 0;
	u64 salt;
	int fd;

	if (getrandom(&salt, sizeof(salt), 0) < 0)
		return -1;
	out->temporary = xasprintf("%.*s.tracemark-%016llx", directory_len, path, salt);
	fd = open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd >= 0)
		out->path = xstrdup(path);
	return fd;
}

int output_open(struct output *out, const char *path, mode_t mode, struct error *err)
{
	int fd;

	if (!path || !strcmp(path, "-")) {
		*out = (struct output){ .file = stdout, .name = "standard output" };
		return 0;
	}
	*out = (struct output){ .name = path };
	if (is_written_in_place(path))
		fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	else
		fd = create_temporary(out, path, mode);
	out->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!out->file) {
		error_describe_errno(err, "cannot write %s", path);
		if (fd >= 0)
			close(fd);
		output_discard(out);
		return error_code(err);
	}
	out->buffer = xmalloc(STREAM_BUFFER_BYTES);
	setvbuf(out->file, out->buffer, _IOFBF, STREAM_BUFFER_BYTES);
	return 0;
}

int output_publish(struct output *out, struct error *err)
{
	if (out->path && rename(out->temporary, out->path) < 0)
		return error_errno(err, "cannot write %s", out->name);
	free(out->path);
	out->path = NULL;
	return 0;
}

static int close_file(struct output *out)
{
	FILE *file = out->file;

	out->file = NULL;
	return file && file != stdout ? fclose(file) : 0;
}

int output_commit(struct output *out, struct error *err)
{
	int ret;

	if (fflush(out->file) || ferror(out->file) || close_file(out))
		ret = error_errno(err, "cannot write %s", out->name);
	else
		ret = output_publish(out, err);
	output_discard(out);
	return ret;
}

void output_discard(struct output *out)
{
	close_file(out);
	if (out->path)
		unlink(out->temporary);
	free(out->path);
	free(out->temporary);
	free(out->buffer);
	*out = (struct output){ .name = out->name };
}

int scratch_open(struct error *err)
{
	const char *places[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *path;
		int fd;

		if (!places[i] || !*places[i])
			continue;
		path = xasprintf("%s/tracemark-XXXXXX", places[i]);
		fd = mkostemp(path, O_CLOEXEC);
		if (fd >= 0)
			unlink(path);
		else
			error_describe_errno(err, "cannot make a temporary file in %s", places[i]);
		free(path);
		if (fd >= 0)
			return fd;
	}
	return error_hint(err, "set TMPDIR to a directory that you can write to");
}

int write_all(int fd, const void *data, size_t size)
{
	const char *at = data;

	while (size) {
		ssize_t written = write(fd, at, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return -errno;
		at += written;
		size -= (size_t)written;
	}
	return 0;
}
