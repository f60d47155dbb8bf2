/* SPDX-License-Identifier: MIT */
/* The cycle counter, as both the process and the recorder read it. */
#ifndef TRACEMARK_LIB_PROTOCOL_CYCLE_COUNTER_H
#define TRACEMARK_LIB_PROTOCOL_CYCLE_COUNTER_H

#include "lib/protocol/clock.h"
#include "lib/protocol/shm_layout.h"

/* TICKS_CLOCKSOURCE is the name under which the kernel uses the counter, if it trusts it. */
#if defined(__x86_64__)

#define TICKS_CLOCK SHM_CLOCK_X86_TSC
#define TICKS_CLOCKSOURCE "tsc"

static inline uint64_t ticks_read(void)
{
	return __builtin_ia32_rdtsc();
}

static inline void ticks_fence(void)
{
	__asm__ volatile("lfence" ::: "memory");
}

#elif defined(__aarch64__)

#define TICKS_CLOCK SHM_CLOCK_ARM64_CNTVCT
#define TICKS_CLOCKSOURCE "arch_sys_counter"

static inline uint64_t ticks_read(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline void ticks_fence(void)
{
	__asm__ volatile("isb" ::: "memory");
}

#else

#define TICKS_CLOCK SHM_CLOCK_MONOTONIC
#define TICKS_CLOCKSOURCE ""

static inline uint64_t ticks_read(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline void ticks_fence(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

#endif

/* The processor may run ticks_read() early or late; this one stays in its place. */
static inline uint64_t ticks_read_ordered(void)
{
	uint64_t ticks;

	ticks_fence();
	ticks = ticks_read();
	ticks_fence();
	return ticks;
}

#endif
