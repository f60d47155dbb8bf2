// SPDX-License-Identifier: MIT
#include "read/io/input.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "read/packed/packed.h"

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

struct input input_inside(const struct input *outer)
{
	return (struct input){
		.name = outer->name, .fd = -1, .head = { xstrdup(""), 0 }, .depth = outer->depth + 1
	};
}

static void extend_head(struct input *input, const void *data, size_t size)
{
	size_t more = min(size, INPUT_HEAD_BYTES - input->head.len);
	char *head = xrealloc((char *)input->head.ptr, input->head.len + more + 1, 1);

	memcpy(head + input->head.len, data, more);
	input->head = (struct text){ head, input->head.len + more };
	head[input->head.len] = '\0';
}

int input_append(struct input *input, const void *data, size_t size, struct error *err)
{
	int ret;

	if (input->fd < 0)
		input->fd = scratch_open(err);
	if (input->fd < 0)
		return input->fd;
	ret = write_all(input->fd, data, size);
	if (ret < 0)
		return error_set(err, ret, "cannot copy it to a temporary file: %s",
				 strerror(-ret));
	extend_head(input, data, size);
	input->size += size;
	return 0;
}

/* Replaces a pipe by a copy of all that comes through it. */
static int spool(struct input *input, struct error *err)
{
	struct input pipe = *input;
	char block[64 << 10];
	ssize_t got;
	int ret = 0;

	*input = input_inside(&pipe);
	input->depth = pipe.depth;
	while (!ret && (got = read_fully(pipe.fd, -1, block, 1, sizeof(block))))
		ret = got < 0 ? error_set(err, -errno, "%s", strerror(errno)) :
				input_append(input, block, (size_t)got, err);
	input_close(&pipe);
	return ret;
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
	if (isatty(input->fd))
		return error_set(err, -EINVAL, "it is a terminal; name a file or pipe one in");
	return input->live || can_read_twice(input->fd) ? read_head(input, err) : spool(input, err);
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
	if (prepare(input, err) < 0 || packed_open(input, err) < 0) {
		input_close(input);
		return error_prefix(err, "cannot read %s", input->name);
	}
	return 0;
}

void input_drop_head(struct input *input)
{
	if (input->live)
		return;
	free((char *)input->head.ptr);
	input->head = TEXT_NONE;
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	free((char *)input->head.ptr);
	input->fd = -1;
	input->head = TEXT_NONE;
}
