// SPDX-License-Identifier: MIT
/* What game engines and job systems mark, as C and as C++. */
#include <locale.h>
#include <math.h>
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
	for (int i = 0; i < 70; i++) {
		TRACEMARK_BLOCK("tick");

		sleep_ms(10);
	}
	tracemark_snapshot();
}

static void dynamic_names(void)
{
	char name[300];
	const char *none = NULL;

	for (int i = 0; i < 6; i++) {
		TRACEMARK_METHOD();

		snprintf(name, sizeof(name), "system %d %%s", i % 2);
		{
			TRACEMARK_BLOCK_DYNAMIC(name);

			strcpy(name, "script|f");
			TRACEMARK_BEGIN_DYNAMIC(name);
			sleep_ms(2);
			TRACEMARK_END_DYNAMIC("script|f");
		}
	}
	memset(name, 'x', 254);
	strcpy(name + 254, "\xc3\xa9 is split by the limit");
	{
		TRACEMARK_BLOCK_DYNAMIC(name);
		TRACEMARK_BLOCK_DYNAMIC(none);

		sleep_ms(2);
	}
}

static void fractions(void)
{
	const double values[] = { 0.75, 0.1, -2, 1e-9, -1.1e300, (double)NAN };

	check(setlocale(LC_NUMERIC, ""));
	printf("%.1f\n", 0.5);
	for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
		TRACEMARK_COUNTER_DOUBLE("load", values[i]);
}

static void fiber_ids(void)
{
	static int fiber;

	TRACEMARK_FIBER_ENTER(&fiber);
	TRACEMARK_FIBER_ENTER(-2);
	TRACEMARK_FIBER_LEAVE();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(waits),	 SCENARIO(frame_sets), SCENARIO(long_wait),
		SCENARIO(dynamic_names), SCENARIO(fractions),  SCENARIO(fiber_ids),
		{ NULL, NULL },
	};

	(void)argc;
	return run_scenario(scenarios, argv);
}
