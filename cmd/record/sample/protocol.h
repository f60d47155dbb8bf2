/* SPDX-License-Identifier: MIT */
/*
 * What passes between the recorder and the sampler, a child process with the rights of the
 * program's user:
 *
 *   perf events' rings -> sampler.c, which unwinds -> namer.c, a thread -> a pipe -> client.c
 *                             ^
 *                             +-- a socket <- blocked.c, in the recorder
 *
 * Loading debugging information can take seconds. Only the namer waits for it, and what queues
 * up meanwhile is addresses, not copies of stacks. Thread ids are those of our PID namespace.
 */
#ifndef RECORD_SAMPLE_PROTOCOL_H
#define RECORD_SAMPLE_PROTOCOL_H

#include "base/types.h"

#define STACK_COPY_BYTES (16 << 10)
#define THREAD_NAME_BYTES 16

/* In the pipe, each message has this before it. */
struct sampler_message {
	u32 kind;
	u32 size; /* of what follows */
};

enum sampler_message_kind {
	SAMPLER_SITE, /* the next site: function, file and object, each with a NUL; a varint line */
	SAMPLER_STACK, /* a struct stack_origin, then u32 sites, which count from 1 */
	SAMPLER_WARNING, /* text */
	SAMPLER_PROGRESS, /* a struct sampler_progress */
};

#define SAMPLER_MESSAGE_BYTES_MAX (64 << 10)

enum stack_occasion { STACK_OF_CLOCK, STACK_OF_WAIT, STACK_OF_COUNTER };

struct stack_origin {
	s64 ts;
	s32 pid, tid;
	s32 cpu; /* NO_CPU for a thread that was found blocked */
	u16 occasion;
	u16 counter; /* for STACK_OF_COUNTER: which of the target's */
	char thread_name[THREAD_NAME_BYTES]; /* may lack a NUL */
};

struct sampler_progress {
	s64 until_ns; /* all stacks up to then have been sent */
	u64 lost_samples; /* so far */
	u8 has_overflowed; /* a ring was full, so more may be lost than are counted yet */
	u8 was_throttled; /* the kernel has held sampling back */
	u8 lacks_costs; /* samples of a counter were lost or held back */
	u8 is_last;
};

/* On the socket, the sampler says once how it started, */
struct sampler_start {
	int error; /* 0 or -errno */
	bool sees_kernel;
	u32 sampled_costs; /* a set of enum tracemark_cost */
};

/* and gets one of these for each thread that was found blocked. Its end stops the sampler. */
struct blocked_thread {
	struct stack_origin origin;
	u64 sp, pc;
	char kernel_stack[2048]; /* the text of /proc/TID/stack, with a NUL */
	char stack[STACK_COPY_BYTES]; /* sent only as far as it could be read */
};

/* In shared memory: the latest time during which waits got no stack from perf events. */
struct wait_gap {
	s64 since_ns, until_ns; /* S64_MAX while it lasts */
};

#endif
