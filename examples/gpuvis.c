// SPDX-License-Identifier: MIT
/* Code that was written for gpuvis_trace_utils.h; only the include has changed. */
#include <unistd.h>

#define GPUVIS_TRACE_IMPLEMENTATION
#include <tracemark/gpuvis.h>

#define FRAMES 3
#define SPRITES 50

static void draw_sprite(void)
{
	GPUVIS_COUNT_HOT_FUNC_CALLS();
}

static void draw(unsigned int frame)
{
	GPUVIS_TRACE_BLOCK(__func__);
	GPUVIS_TRACE_BLOCKF("sprites of frame %u", frame);

	for (int i = 0; i < SPRITES; i++)
		draw_sprite();
}

int main(void)
{
	gpuvis_trace_init();
	gpuvis_trace_printf("started with %d sprites", SPRITES);

	for (unsigned int frame = 0; frame < FRAMES; frame++) {
		gpuvis_trace_begin_ctx_printf(frame, "present");
		draw(frame);
		gpuvis_trace_duration_printf(1.5f, "expected scan-out");
		usleep(5000);
		gpuvis_trace_end_ctx_printf(frame, "present");
	}

	gpuvis_trace_shutdown();
	return 0;
}
