// SPDX-License-Identifier: MIT
/* Tracy's C API, for <tracy/TracyC.h>. */
#include <ucontext.h>

#include <tracy/TracyC.h>

/* Older C has such things, which <stdbool.h> would break. */
typedef enum { false, true } boolean;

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

/* As a program's own wrappers, or a binding, call them. */
static void call_functions(void)
{
#ifdef TRACY_ENABLE
	static char heap[64];
	const char *pool = "pool";
	struct ___tracy_c_zone_context zone = ___tracy_emit_zone_begin_alloc_callstack(
		___tracy_alloc_srcloc_name(1, "x.lua", 5, "unnamed", 7, NULL, 0), 0, 1);

	___tracy_emit_zone_color(zone, 0xff);
	___tracy_emit_memory_alloc(heap, 8, 0);
	___tracy_emit_memory_alloc_callstack_named(heap + 8, 24, 0, 0, pool);
	___tracy_emit_memory_free(heap, 0);
	___tracy_emit_message("function call", 8, 0);
	___tracy_emit_messageL(___tracy_connected() ? "connected" : "idle", 0);
	___tracy_emit_plot_config("size", TracyPlotFormatMemory, 0, 1, 0);
	___tracy_emit_plot_int("size", 7);
	___tracy_emit_zone_end(zone);
	___tracy_emit_frame_mark(NULL);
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

static void last_words(void)
{
	TracyCMessageL("100% literal") /* the semicolon is optional */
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
	last_words();
	load();
	run_fiber();
	name_at_run_time();
	call_functions();
	return 0;
}
