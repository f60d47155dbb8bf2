// SPDX-License-Identifier: MIT
/* A real-time period that begins late, because a thread of higher priority has its CPU. */
#include <sched.h>

#include "other.h"

#define PAUSE_US 2000

static void set_priority(int priority)
{
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

static void work_across_the_wake_up(int ms)
{
	set_priority(2);
	usleep(PAUSE_US / 2);
	other_work(ms);
}

static void prepare(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	check(!sched_setaffinity(0, sizeof(one), &one));
	set_priority(1);
	open_pipes();
	start_thread(work_across_the_wake_up);
}

PLANTED void culprit(int ms)
{
	check(send_number(our_end, ms));
	usleep(PAUSE_US);
	TRACEMARK_BLOCK("inner");
	burn(1);
}
