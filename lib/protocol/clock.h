/* SPDX-License-Identifier: MIT */
/* The kernel's clocks, in nanoseconds. */
#ifndef TRACEMARK_LIB_PROTOCOL_CLOCK_H
#define TRACEMARK_LIB_PROTOCOL_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t timespec_to_ns(const struct timespec *time)
{
	return (uint64_t)time->tv_sec * 1000000000 + (uint64_t)time->tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_to_ns(&now);
}

#endif
