// SPDX-License-Identifier: MIT
/* A job on a fiber, which yields in the middle of its block and is slow once it is resumed. */
#include <ucontext.h>

#include "loop.h"

static ucontext_t scheduler, fiber;
static int job_ms;

static void switch_to_scheduler(void)
{
	TRACEMARK_FIBER_LEAVE();
	check(!swapcontext(&fiber, &scheduler));
}

static void resume_fiber(void)
{
	TRACEMARK_FIBER_ENTER(&fiber);
	check(!swapcontext(&scheduler, &fiber));
}

static __attribute__((noinline)) void other_work(void)
{
	TRACEMARK_BLOCK("inner");
	switch_to_scheduler();
	burn(job_ms); /* stall */
}

static void run_jobs(void)
{
	for (;;) {
		other_work();
		switch_to_scheduler();
	}
}

static void prepare(void)
{
	check(!getcontext(&fiber));
	fiber.uc_stack = (stack_t){ .ss_sp = fresh_memory(MB), .ss_size = MB };
	makecontext(&fiber, run_jobs, 0);
}

PLANTED void culprit(int ms)
{
	job_ms = ms;
	resume_fiber();
	TRACEMARK_BLOCK("between");
	resume_fiber();
}
