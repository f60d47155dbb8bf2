// SPDX-License-Identifier: MIT
/* What game engines and job systems mark, as C and as C++. */
#include <time.h>

#include <tracemark.h>

#include "scenarios.h"

static void sleep_ms(long ms)
{
	const struct timespec time = { 0, ms * 1000000 };

	nanosleep(&time, NULL);
}

static void waits(void)
{
	for (int i = 0; i < 3; i++) {
		TRACEMARK_BLOCK("update");

		{
			TRACEMARK_WAIT("wait_jobs");

			sleep_ms(2);
		}
		TRACEMARK_WAIT_BEGIN("wait|gpu");
		sleep_ms(2);
		TRACEMARK_END("wait|gpu");
	}
}

static void frame_sets(void)
{
	for (int i = 0; i < 3; i++) {
		TRACEMARK_FRAME();
		TRACEMARK_FRAME_NAMED("render");
		TRACEMARK_FRAME_NAMED("a|b");
	}
}

/* Everything that the snapshot needs to know was said before its window. */
static void long_wait(void)
{
	TRACEMARK_WAIT("wait_jobs");

	frame_sets();
	for (int i = 0; i < 30; i++) {
		TRACEMARK_BLOCK("tick");

		sleep_ms(10);
	}
	tracemark_snapshot();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(waits),
		SCENARIO(frame_sets),
		SCENARIO(long_wait),
		{ NULL, NULL },
	};

	(void)argc;
	return run_scenario(scenarios, argv);
}
