/* SPDX-License-Identifier: MIT */
/* The recorder's end of the sampler. Nothing that the sampler sends is trusted. */
#ifndef RECORD_SAMPLE_CLIENT_H
#define RECORD_SAMPLE_CLIENT_H

#include "record/sample/sampler.h"
#include "trace/stack.h"

/* A zeroed one has no sampler. */
struct sampler_client {
	struct trace *trace;
	pid_t pid;
	int socket_fd, pipe_fd;
	bool sees_kernel;
	u32 sampled_costs;
	struct wait_gap *gap;
	struct sampler_progress progress;
	bool has_ended; /* it will send no more */

	struct buf input;
	size_t consumed;
	VEC(u32) sites; /* ours, by the sampler's id less 1 */
	VEC(u32) frames;
};

/* Returns 0 once the events are open, or -errno. Release it after a failure too. */
int sampler_client_start(struct sampler_client *client, struct session *session,
			 struct sample_target target);

/* Reads what is there. With wait, it waits for some, and gives up on a sampler that is stuck. */
void sampler_client_read(struct sampler_client *client, bool wait);

/* The next stack that was read, unless that is later than until_ns. Valid until the next call. */
bool sampler_client_next(struct sampler_client *client, s64 until_ns, struct stack_origin *origin,
			 struct stack *stack);

/* False if the sampler has no room for it now. */
bool sampler_client_send(struct sampler_client *client, const struct blocked_thread *thread,
			 size_t size);

/* Has it send what is left, and end. */
void sampler_client_stop(struct sampler_client *client);

void sampler_client_release(struct sampler_client *client);

#endif
