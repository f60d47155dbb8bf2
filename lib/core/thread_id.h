/* SPDX-License-Identifier: MIT */
/*
 * Thread ids without gettid() and tgkill(), which a seccomp filter may punish. The id of a
 * thread's CPU clock is made from the thread's own, in a way that is part of the kernel's ABI.
 */
#ifndef TRACEMARK_LIB_CORE_THREAD_ID_H
#define TRACEMARK_LIB_CORE_THREAD_ID_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define CPU_CLOCK_TYPE_BITS 3
#define CPU_CLOCK_OF_THREAD 6

/* It makes no system call: libc has the id. */
static inline uint32_t thread_id(void)
{
	clockid_t clock = -1;

	pthread_getcpuclockid(pthread_self(), &clock);
	return ~(uint32_t)clock >> CPU_CLOCK_TYPE_BITS;
}

static inline bool thread_has_clock(uint32_t tid)
{
	struct timespec time;

	return !clock_gettime((clockid_t)(~tid << CPU_CLOCK_TYPE_BITS | CPU_CLOCK_OF_THREAD),
			      &time);
}

/*
 * Whether a thread of this process has ended. We install no destructor to be told. A kernel
 * may lack these clocks altogether, and then the caller has none either.
 */
static inline bool thread_is_gone(uint32_t tid)
{
	return !thread_has_clock(tid) && errno == EINVAL && thread_has_clock(thread_id());
}

#endif
