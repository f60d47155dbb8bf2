// SPDX-License-Identifier: MIT
/* A slow reply from another process. The variants are "pipe", "unix" and "tcp". */
#include <netinet/in.h>
#include <sys/socket.h>

#include "other.h"

static void connect_over_loopback(int fds[2])
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	check(!bind(listener, &address, size) && !listen(listener, 1));
	check(!getsockname(listener, &address, &size));
	fds[0] = socket(AF_INET, SOCK_STREAM, 0);
	check(!connect(fds[0], &address, size));
	check((fds[1] = accept(listener, NULL, NULL)) >= 0);
}

static void open_sockets(void)
{
	int fds[2];

	if (is_variant("tcp"))
		connect_over_loopback(fds);
	else
		check(!socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	our_end = (struct channel){ fds[0], fds[0] };
	other_end = (struct channel){ fds[1], fds[1] };
}

static void work_and_reply(int ms)
{
	other_work(ms);
	check(send_number(other_end, 0));
}

static void prepare(void)
{
	if (is_variant("pipe"))
		open_pipes();
	else
		open_sockets();
	start_process(work_and_reply);
}

PLANTED void culprit(int ms)
{
	check(send_number(our_end, ms));
	check(read(our_end.in, &ms, sizeof(ms)) > 0); /* stall */
}
