// SPDX-License-Identifier: MIT
#include "symbols/helper_client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/descriptors.h"
#include "symbols/elf_file.h"
#include "symbols/helper_protocol.h"

#define REPLY_TIMEOUT_MS 30000
#define CHILD_FD 3
#define PROBE_POINTS_BYTES_MAX (1 << 30)

/* What the parent opened with its privileges, such as its output, must not stay open. */
static void keep_only(int fd)
{
	dup2(fd, CHILD_FD);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	closefrom(CHILD_FD + 1);
	/* Each DSO keeps a descriptor. */
	descriptors_raise_limit();
}

static __attribute__((noreturn)) void child_main(const struct symbol_helper *helper, int fd)
{
	sigset_t all;

	/* After Ctrl-C the parent may still have names to ask for. We end when it hangs up. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	elf_files_survive_truncation();
	alloc_failed = abort;
	prctl(PR_SET_NAME, "tracemark-syms");
	/* Or libdw would ask the network for each debug file that it lacks. */
	unsetenv("DEBUGINFOD_URLS");
	if (!helper->drop_privileges || helper->drop_privileges(helper->context) == 0) {
		/* In case it is stuck in libdw then. Changing the user would clear this. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		keep_only(fd);
		helper_serve(CHILD_FD);
	}
	_exit(0);
}

bool symbol_helper_start(struct symbol_helper *helper)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	helper->pid = fork();
	if (helper->pid == 0) {
		close(ends[0]);
		child_main(helper, ends[1]);
	}
	close(ends[1]);
	helper->fd = ends[0];
	return helper->pid > 0;
}

static bool exchange(struct symbol_helper *helper, const struct helper_request *request)
{
	size_t size = offsetof(struct helper_request, path) + strlen(request->path) + 1;
	struct pollfd answer = { .fd = helper->fd, .events = POLLIN };
	ssize_t got;

	if (send(helper->fd, request, size, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ||
	    TEMP_FAILURE_RETRY(poll(&answer, 1, REPLY_TIMEOUT_MS)) <= 0)
		return false;
	helper->reply.len = 0;
	got = recv(helper->fd, buf_reserve(&helper->reply, HELPER_REPLY_BYTES_MAX),
		   HELPER_REPLY_BYTES_MAX, MSG_DONTWAIT);
	helper->reply.len = (size_t)max(got, 0);
	return got > 0;
}

static int ask(struct symbol_helper *helper, const struct helper_request *request,
	       struct cursor *reply)
{
	*reply = cursor_of(NULL, 0);
	if (helper->failed || (!helper->pid && !symbol_helper_start(helper)) ||
	    !exchange(helper, request)) {
		helper->failed = true;
		return -EPIPE;
	}
	*reply = cursor_of(helper->reply.data, helper->reply.len);
	return -cursor_u8(reply);
}

int symbol_helper_open(struct symbol_helper *helper, u32 dso, const struct dso_file *file,
		       struct cursor *segments)
{
	struct helper_request request = {
		.operation = HELPER_OPEN, .dso = dso, .identity = file->identity, .pid = file->pid
	};

	snprintf(request.path, sizeof(request.path), "%.*s", TEXT_ARGS(file->path));
	return ask(helper, &request, segments);
}

int symbol_helper_look_up(struct symbol_helper *helper, u32 dso, enum address_kind kind,
			  u64 address, struct cursor *frames)
{
	struct helper_request request = {
		.operation = HELPER_LOOK_UP, .dso = dso, .kind = kind, .address = address
	};

	return ask(helper, &request, frames);
}

int symbol_helper_unwind_place(struct symbol_helper *helper, u32 dso, u64 address,
			       struct cursor *place)
{
	struct helper_request request = { .operation = HELPER_UNWIND_PLACE,
					  .dso = dso,
					  .address = address };

	return ask(helper, &request, place);
}

void symbol_helper_close(struct symbol_helper *helper, u32 dso)
{
	struct helper_request request = { .operation = HELPER_CLOSE, .dso = dso };
	struct cursor reply;

	ask(helper, &request, &reply);
}

int symbol_helper_probe_points(struct symbol_helper *helper, u32 dso, struct buf *points)
{
	struct helper_request request = { .operation = HELPER_PROBE_POINTS, .dso = dso };
	struct cursor part;
	int ret;

	while (!(ret = ask(helper, &request, &part)) && cursor_left(&part)) {
		buf_put(points, part.at, cursor_left(&part));
		request.position += cursor_left(&part);
		if (request.position > PROBE_POINTS_BYTES_MAX)
			return -EFBIG;
	}
	return ret;
}

void symbol_helper_release(struct symbol_helper *helper)
{
	if (helper->pid)
		close(helper->fd);
	if (helper->pid > 0) {
		kill(helper->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	}
	buf_release(&helper->reply);
}
