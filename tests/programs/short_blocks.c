// SPDX-License-Identifier: MIT
/* Short and long blocks for --min-duration. Each block's annotations start with its own name. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracemark.h>

#include "scenarios.h"

enum { LONG_US = 20000, PAGES = 1000, FLOOD = 1000 };

#define noinline __attribute__((noinline))

static jmp_buf escape;

static void annotations(void)
{
	TRACEMARK_BLOCK("outer");
	for (int i = 0; i < 3; i++) {
		TRACEMARK_BLOCK("short");
		TRACEMARK_ANNOTATE("short %d", i);
	}
	{
		TRACEMARK_BLOCK_STACK("long");
		TRACEMARK_ANNOTATE("long 1");
		{
			TRACEMARK_BLOCK("short");
			TRACEMARK_ANNOTATE("short inside");
		}
		TRACEMARK_ANNOTATE("long 2");
		usleep(LONG_US);
		TRACEMARK_ANNOTATE("long 3");
	}
}

static noinline void quick_call(void)
{
	TRACEMARK_ANNOTATE("quick_call");
}

static noinline void slow_call(void)
{
	TRACEMARK_ANNOTATE("slow_call");
	{
		TRACEMARK_BLOCK("short");
		TRACEMARK_ANNOTATE("short");
	}
	usleep(LONG_US);
}

static void calls(void)
{
	TRACEMARK_BLOCK("outer");
	quick_call();
	slow_call();
	TRACEMARK_ANNOTATE("outer");
}

static void stacks(void)
{
	{
		TRACEMARK_BLOCKF_STACK("load %s", "short");
	}
	{
		TRACEMARK_BLOCKF("load %s", "plain");
		usleep(LONG_US);
	}
	{
		TRACEMARK_BLOCKF_STACK("load %s", "long");
		usleep(LONG_US);
	}
}

static void labels(void)
{
	TRACEMARK_FRAME();
	{
		TRACEMARK_BLOCK("short");
		TRACEMARK_FRAME_LABEL("menu");
		TRACEMARK_MESSAGE("hello");
	}
	TRACEMARK_FRAME();
}

static noinline void jump_out(void)
{
	TRACEMARK_BEGIN("skipped");
	TRACEMARK_ANNOTATE("skipped");
	usleep(LONG_US);
	longjmp(escape, 1);
}

static noinline void jump_from_call(void)
{
	usleep(LONG_US);
	longjmp(escape, 1);
}

static void after(void)
{
	TRACEMARK_BLOCK("after");
	usleep(LONG_US);
}

static void skips(void)
{
	TRACEMARK_BEGIN("outer");
	if (!setjmp(escape))
		scenario_arguments[0] ? jump_from_call() : jump_out();
	TRACEMARK_END("outer");
	after();
}

static noinline void begin_frame(void)
{
	TRACEMARK_BEGIN("frame");
}

static noinline void end_frame(void)
{
	TRACEMARK_END("frame");
}

static void wrappers(void)
{
	for (int i = 0; i < 3; i++) {
		begin_frame();
		usleep(LONG_US);
		end_frame();
	}
}

static void forks(void)
{
	TRACEMARK_BLOCK("parent");
	TRACEMARK_ANNOTATE("parent");
	if (fork() == 0) {
		TRACEMARK_BLOCK("child");
		TRACEMARK_ANNOTATE("child");
		usleep(LONG_US);
		return;
	}
	wait(NULL);
}

static void flood(void)
{
	TRACEMARK_BLOCK("outer");
	{
		TRACEMARK_BLOCK("flood");
		for (int i = 0; i < FLOOD; i++)
			TRACEMARK_ANNOTATE("flood %0500d", i);
	}
}

static noinline void touch_pages(void)
{
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

static noinline void touch_and_sleep(void)
{
	TRACEMARK_BLOCK("long");
	{
		TRACEMARK_BLOCK("short");
		touch_pages();
	}
	usleep(LONG_US);
}

static void faults(void)
{
	for (int i = 0; i < 5; i++)
		touch_and_sleep();
}

/* Its arguments are a name and a text. */
static void named(void)
{
	struct tracemark_site site = { .name = scenario_arguments[0] };

	for (int i = 0; i < 3; i++) {
		uint64_t token;

		tracemark_stack(&site);
		token = tracemark_begin_text(&site, scenario_arguments[1],
					     strlen(scenario_arguments[1]));
		usleep(LONG_US);
		tracemark_leave(&site, token);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(annotations),
		SCENARIO(calls),
		SCENARIO(stacks),
		SCENARIO(labels),
		SCENARIO(skips),
		SCENARIO(forks),
		SCENARIO(flood),
		SCENARIO(faults),
		SCENARIO(named),
		SCENARIO(wrappers),
		{ 0 },
	};

	return run_scenario(scenarios, argv);
}
