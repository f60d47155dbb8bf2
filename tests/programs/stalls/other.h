/* SPDX-License-Identifier: MIT */
/* The thread or process that holds the frame loop up. Each request is a number of milliseconds. */
#ifndef STALLS_OTHER_H
#define STALLS_OTHER_H

#include "loop.h"

struct channel {
	int in, out;
};

static struct channel our_end, other_end;
static void (*handle_request)(int ms);

static __attribute__((noinline, unused)) void other_work(int ms)
{
	burn(ms);
}

static inline bool send_number(struct channel channel, int value)
{
	return write(channel.out, &value, sizeof(value)) == sizeof(value);
}

static inline void open_pipes(void)
{
	int requests[2], replies[2];

	check(!pipe(requests) && !pipe(replies));
	our_end = (struct channel){ replies[0], requests[1] };
	other_end = (struct channel){ requests[0], replies[1] };
}

static inline void *serve(void *unused)
{
	int ms;

	prctl(PR_SET_NAME, other_name);
	while (read(other_end.in, &ms, sizeof(ms)) == sizeof(ms))
		handle_request(ms);
	return unused;
}

static inline void start_thread(void (*handle)(int ms))
{
	pthread_t thread;

	handle_request = handle;
	check(!pthread_create(&thread, NULL, serve, NULL));
}

static inline void start_process(void (*handle)(int ms))
{
	pid_t pid = fork();

	check(pid >= 0);
	if (pid)
		return;
	handle_request = handle;
	close(our_end.out);
	serve(NULL);
	_exit(0);
}

#endif
