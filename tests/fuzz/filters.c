// SPDX-License-Identifier: MIT
/* The text that users type for views: a filter file, and its first line as an event filter. */
#include "base/alloc.h"
#include "support/fuzz.h"

static const char trace[] =
	"a-7 [000] ..... 5.000001: sched_switch: prev_comm=b prev_pid=8 prev_prio=120 prev_state=S ==> next_comm=a next_pid=7 next_prio=120\n"
	"a-7 [000] ..... 5.000002: tracing_mark_write: B|7|A.m\n"
	"a-7 [000] ..... 5.000003: tracing_mark_write: E|7\n";

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct text bytes = { (const char *)data, size };
	struct view_options options = { .filters_path = fuzz_file(bytes) };
	struct text first_line = text_take_until(&bytes, '\n');
	char *expression = xmemdup(first_line.ptr, first_line.len);
	struct error err;
	struct capture *capture = fuzz_open(NULL, text_of(trace), &err);

	vec_push(&options.event_filters, expression);
	registry_for_each(row, views)
		if (!strcmp((*row)->name, "filters") || !strcmp((*row)->name, "events"))
			fuzz_view(capture, *row, &options, &err);
	capture_close(capture);
	vec_release(&options.event_filters);
	free(expression);
	return 0;
}
