// SPDX-License-Identifier: MIT
#include "record/symbols/helper.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"

#define REPLY_BYTES_MAX (64 << 10)
#define REPLY_TIMEOUT_MS 30000
#define CHILD_FD 3

struct request {
	bool is_open;
	enum image_query query;
	u32 id;
	s32 tid;
	u64 address;
	u64 size, time_ns;
	char path[PATH_MAX]; /* sent only as far as its NUL */
};

static int open_if_same(const char *path, const struct request *request)
{
	struct stat file;
	int fd;

	/* Looked at first, since merely opening a device can do things. */
	if (stat(path, &file) < 0)
		return -errno;
	if (!S_ISREG(file.st_mode) || (u64)file.st_size != request->size ||
	    (u64)file.st_mtim.tv_sec * NSEC_PER_SEC + (u64)file.st_mtim.tv_nsec != request->time_ns)
		return -ESTALE;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	return fd < 0 ? -errno : fd;
}

static int serve_open(struct map *images, const struct request *request)
{
	char in_its_root[PATH_MAX + sizeof("/proc/-2147483648/root")];
	const char *path = request->path;
	int fd = open_if_same(path, request);
	struct image *image;

	if (fd < 0) {
		int reason = fd;

		/* The program may be in a container. */
		snprintf(in_its_root, sizeof(in_its_root), "/proc/%d/root%s", request->tid,
			 request->path);
		path = in_its_root;
		fd = open_if_same(path, request);
		if (fd < 0)
			return reason;
	}
	image = image_open(fd, path);
	if (!image)
		return -ENOEXEC;
	map_put(images, request->id, 0, image);
	return 0;
}

/* A reply is an errno in one byte, then any frames. */
static void serve(int fd)
{
	struct map images = { 0 };
	struct buf reply = { 0 };
	struct request request;

	while (recv(fd, &request, sizeof(request), 0) > 0) {
		struct image *image = map_get(&images, request.id, 0);

		reply.len = 0;
		buf_put_byte(&reply, request.is_open ? (u8)-serve_open(&images, &request) : 0);
		if (!request.is_open && image)
			image_describe(image, request.query, request.address, &reply);
		send(fd, reply.data, min(reply.len, REPLY_BYTES_MAX), MSG_NOSIGNAL);
	}
}

/* Nothing of the recorder's may stay open: not its output, and not the ftrace instance. */
static void keep_only(int fd)
{
	struct rlimit files;

	dup2(fd, CHILD_FD);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	closefrom(CHILD_FD + 1);
	/* Each object keeps a descriptor. */
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static __attribute__((noreturn)) void child_main(struct session *session, int fd)
{
	sigset_t all;

	/* After Ctrl-C the recorder still has names to ask for. We end when it hangs up. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	alloc_failed = abort;
	prctl(PR_SET_NAME, "tracemark-syms");
	/* Or libdw would go to the network while the program's buffers fill up. */
	unsetenv("DEBUGINFOD_URLS");
	if (session_become_user(session) == 0) {
		keep_only(fd);
		serve(CHILD_FD);
	}
	_exit(0);
}

static bool child_start(struct symbol_reader *reader)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	reader->pid = fork();
	if (reader->pid == 0) {
		close(ends[0]);
		child_main(reader->session, ends[1]);
	}
	close(ends[1]);
	reader->fd = ends[0];
	return reader->pid > 0;
}

static bool exchange(struct symbol_reader *reader, const struct request *request)
{
	size_t size = offsetof(struct request, path) + strlen(request->path) + 1;
	struct pollfd answer = { .fd = reader->fd, .events = POLLIN };
	ssize_t got;

	if (send(reader->fd, request, size, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ||
	    TEMP_FAILURE_RETRY(poll(&answer, 1, REPLY_TIMEOUT_MS)) <= 0)
		return false;
	reader->message.len = 0;
	got = recv(reader->fd, buf_reserve(&reader->message, REPLY_BYTES_MAX), REPLY_BYTES_MAX,
		   MSG_DONTWAIT);
	reader->message.len = (size_t)max(got, 0);
	return got > 0;
}

static int ask(struct symbol_reader *reader, const struct request *request, struct cursor *frames)
{
	*frames = cursor_of(NULL, 0);
	if (reader->broken)
		return -EPIPE;
	if ((!reader->pid && !child_start(reader)) || !exchange(reader, request)) {
		reader->broken = true;
		trace_warn(
			reader->session->trace,
			"some functions are shown as addresses: the process that reads symbols failed");
		return -EPIPE;
	}
	*frames = cursor_of(reader->message.data, reader->message.len);
	return -cursor_u8(frames);
}

int symbol_reader_open(struct symbol_reader *reader, const struct object_file *file)
{
	struct request request = { .is_open = true,
				   .id = file->id,
				   .tid = file->tid,
				   .size = file->size,
				   .time_ns = file->time_ns };
	struct cursor frames;

	snprintf(request.path, sizeof(request.path), "%.*s", TEXT_ARGS(file->path));
	return ask(reader, &request, &frames);
}

struct cursor symbol_reader_describe(struct symbol_reader *reader, enum image_query query, u32 id,
				     u64 address)
{
	struct request request = { .query = query, .id = id, .address = address };
	struct cursor frames;

	ask(reader, &request, &frames);
	return frames;
}

void symbol_reader_release(struct symbol_reader *reader)
{
	if (reader->pid)
		close(reader->fd);
	if (reader->pid > 0) {
		kill(reader->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(reader->pid, NULL, 0));
	}
	buf_release(&reader->message);
}
