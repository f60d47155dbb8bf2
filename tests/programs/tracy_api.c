// SPDX-License-Identifier: MIT
/* Tracy's C API, for <tracy/TracyC.h>. */
#include <ucontext.h>

#include <tracy/TracyC.h>

static ucontext_t scheduler, fiber;

static void job(void)
{
	TracyCZoneN(zone, "job", 1);
	swapcontext(&fiber, &scheduler);
	TracyCZoneEnd(zone);
}

static void resume_job(void)
{
	TracyCZone(zone, 1);
	TracyCFiberEnter("worker");
	swapcontext(&scheduler, &fiber);
	TracyCFiberLeave;
	TracyCZoneEnd(zone);
}

static void run_fiber(void)
{
	static char stack[1 << 17];

	getcontext(&fiber);
	fiber.uc_stack.ss_sp = stack;
	fiber.uc_stack.ss_size = sizeof(stack);
	fiber.uc_link = &scheduler;
	makecontext(&fiber, job, 0);
	resume_job();
	resume_job();
}

static void name_at_run_time(void)
{
#ifdef TRACY_ENABLE
	static const struct ___tracy_source_location_data place = { NULL, "bound", "x.lua", 7, 0 };
	TracyCZoneCtx outer = ___tracy_emit_zone_begin(&place, 1);
	TracyCZoneCtx inner = ___tracy_emit_zone_begin_alloc(
		___tracy_alloc_srcloc_name(1, "x.lua", 5, "f", 1, "scripted", 6, 0), 1);

	___tracy_emit_zone_end(inner);
	___tracy_emit_zone_end(outer);
#endif
}

static void update(void)
{
	TracyCZoneNC(zone, "100% update", 0xff0000, 1);
	TracyCZoneN(inactive, "inactive", 0);
	TracyCZoneText(inactive, "unseen", 6);
	TracyCZoneEnd(inactive);
	TracyCZoneName(zone, "player one", 6);
	TracyCZoneText(zone, "text and more", 4);
	TracyCZoneValue(zone, 42);
	TracyCZoneColor(zone, 0xff);
	TracyCZoneEnd(zone);
}

static void load(void)
{
	static char pool[64];

	TracyCZoneS(zone, 10, 1);
	TracyCAlloc(pool, 16);
	TracyCAllocN(pool + 16, 48, "pool");
	TracyCFree(pool);
	TracyCZoneEnd(zone);
	(void)pool;
}

int main(void)
{
	TracyCSetThreadName("a thread with a long name");
	for (int i = 0; i < 3; i++) {
		TracyCFrameMarkStart("audio");
		update();
		TracyCFrameMarkEnd("audio");
		TracyCPlot("load", i + 0.5);
		TracyCPlotI("turn", i);
		TracyCFrameMarkNamed("render");
		TracyCFrameMark;
	}
	TracyCMessage("sized message", 5);
	TracyCMessageL("100% literal");
	load();
	run_fiber();
	name_at_run_time();
	return 0;
}
