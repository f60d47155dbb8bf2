// SPDX-License-Identifier: MIT
#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

#define QUIET_NS NSEC_PER_SEC
#define REDRAW_NS (100 * NSEC_PER_MSEC)
#define ERASE_LINE "\r\033[K"

static s64 next_draw_ns;
static bool shown;

void progress_clear(void)
{
	if (shown)
		fputs(ERASE_LINE, stderr);
	shown = false;
}

void progress_show(const struct input *input)
{
	s64 now = monotonic_ns();

	if (!input) {
		progress_clear();
		return;
	}
	if (!next_draw_ns)
		next_draw_ns = isatty(STDERR_FILENO) ? now + QUIET_NS : S64_MAX;
	if (now < next_draw_ns || !input->size)
		return;
	next_draw_ns = now + REDRAW_NS;
	fprintf(stderr, ERASE_LINE "reading, pass %u: %llu%% of %s\r", input->pass,
		min(100 * input->bytes_read / input->size, 100ULL),
		format_bytes((s64)input->size).text);
	shown = true;
}
