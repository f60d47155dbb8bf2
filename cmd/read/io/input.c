// SPDX-License-Identifier: MIT
#include "read/io/input.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "read/io/decompress_stream.h"

/* Enough of a live pipe to tell its format, and no more than any format sends at once. */
#define LIVE_HEAD_BYTES 8
#define SILENCE_MS 1000

/* Reads until there are at least min_size bytes or no more; offset is ignored for a pipe. */
static ssize_t read_fully(int fd, s64 offset, char *to, size_t min_size, size_t max_size)
{
	size_t done = 0;

	while (done < min_size) {
		ssize_t got = offset < 0 ?
				      read(fd, to + done, max_size - done) :
				      pread(fd, to + done, max_size - done, offset + (s64)done);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got < 0 ? got : (ssize_t)done;
		done += (size_t)got;
	}
	return (ssize_t)done;
}

static int await_bytes(struct input *input)
{
	struct pollfd pipe = { input->fd, POLLIN };
	int ret = 0;

	while (input->waiter && ret >= 0 && !poll(&pipe, 1, SILENCE_MS))
		ret = input->waiter->wait(input->waiter);
	return ret;
}

static ssize_t read_live(struct input *input, u64 offset, char *to, size_t size, struct error *err)
{
	size_t done = offset < input->head.len ? min(size, input->head.len - offset) : 0;
	ssize_t got = 1;

	if (done)
		memcpy(to, input->head.ptr + offset, done);
	if (done < size && offset + done != input->live_offset)
		return error_set(err, -ESPIPE, "this format cannot be followed live");
	while (done < size && got) {
		if (await_bytes(input) < 0)
			return error_code(err);
		got = read_fully(input->fd, -1, to + done, 1, size - done);
		if (got < 0)
			return error_errno(err, "cannot read the pipe");
		done += (size_t)got;
		input->live_offset += (u64)got;
	}
	return (ssize_t)done;
}

ssize_t input_read(struct input *input, u64 offset, void *to, size_t size, struct error *err)
{
	ssize_t got;

	if (offset >= input->size)
		return 0;
	if (input->live)
		return read_live(input, offset, to, size, err);
	got = read_fully(input->fd, (s64)offset, to, size, size);
	if (got < 0)
		return error_errno(err, "cannot read at byte %llu", offset);
	input->bytes_read += (u64)got;
	if (input->progress)
		input->progress(input);
	return got;
}

static int read_head(struct input *input, struct error *err)
{
	char *head = xrealloc((char *)input->head.ptr, INPUT_HEAD_BYTES + 1, 1);
	struct stat status = { .st_size = S64_MAX };
	ssize_t got;

	input->head = (struct text){ head, 0 };
	if (input->live)
		got = read_fully(input->fd, -1, head, LIVE_HEAD_BYTES, INPUT_HEAD_BYTES);
	else
		got = read_fully(input->fd, 0, head, INPUT_HEAD_BYTES, INPUT_HEAD_BYTES);
	if (got < 0 || (!input->live && fstat(input->fd, &status) < 0))
		return error_set(err, -errno, "%s", strerror(errno));
	head[got] = '\0';
	input->head.len = (size_t)got;
	input->live_offset = (u64)got;
	input->size = (u64)status.st_size;
	return 0;
}

static int copy_stream(struct input *input, int fd, struct error *err)
{
	char block[64 << 10];
	ssize_t got;

	while ((got = read_fully(input->fd, -1, block, 1, sizeof(block))) > 0) {
		int ret = write_all(fd, block, (size_t)got);

		if (ret < 0)
			return error_set(err, ret, "cannot copy it to a temporary file: %s",
					 strerror(-ret));
	}
	return got < 0 ? error_set(err, -errno, "%s", strerror(errno)) : 0;
}

/* Replaces the input with a temporary file that fill() writes; a positive result means cut. */
static int spool(struct input *input, int (*fill)(struct input *, int fd, struct error *),
		 struct error *err)
{
	int fd = scratch_open(err);
	int ret;

	if (fd < 0)
		return fd;
	ret = fill(input, fd, err);
	close(input->fd);
	input->fd = fd;
	input->truncated = ret > 0;
	return ret < 0 ? ret : read_head(input, err);
}

/* tracefs's files are regular, but claim to be empty. */
static bool can_read_twice(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size > 0 &&
	       lseek(fd, 0, SEEK_CUR) == 0;
}

static int prepare(struct input *input, struct error *err)
{
	int ret;

	if (isatty(input->fd))
		return error_set(err, -EINVAL, "it is a terminal; name a file or pipe one in");
	if (input->live || can_read_twice(input->fd))
		ret = read_head(input, err);
	else
		ret = spool(input, copy_stream, err);
	if (ret < 0 || !inflate_recognises(input->head))
		return ret;
	if (input->live)
		return error_set(err, -EINVAL, "a compressed stream cannot be followed live");
	return spool(input, inflate_input, err);
}

int input_open(struct input *input, const char *path, bool live, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");

	*input = (struct input){ .name = is_stdin ? "standard input" : path };
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			       open(path, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0)
		return error_errno(err, "cannot open %s", input->name);
	input->live = live && !can_read_twice(input->fd);
	if (prepare(input, err) < 0) {
		input_close(input);
		return error_prefix(err, "cannot read %s", input->name);
	}
	return 0;
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	free((char *)input->head.ptr);
	input->fd = -1;
	input->head = TEXT_NONE;
}
