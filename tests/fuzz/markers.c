// SPDX-License-Identifier: MIT
/* Marker text in every dialect, a marker a line; two threads take turns to write them. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct text lines = { (const char *)data, size };
	struct buf trace = { 0 };

	for (int i = 0; lines.len; i++) {
		buf_printf(&trace,
			   "app-%d [000] ..... 5.%06d: tracing_mark_write: ", 7 + i / 16 % 2, i);
		buf_put_text(&trace, text_take_until(&lines, '\n'));
		buf_put_byte(&trace, '\n');
	}
	fuzz_capture("ftrace-text", buf_text(&trace));
	buf_release(&trace);
	return 0;
}
