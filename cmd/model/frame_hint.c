// SPDX-License-Identifier: MIT
/* The way to get frames that fits a capture which has none. */
#include "model/frame_hint.h"

static bool is_graphics_library(struct text object)
{
	static const char *const prefixes[] = { "libGL", "libEGL", "libvulkan", "libwayland-client",
						"libgallium" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_take_prefix(&object, prefixes[i]))
			return true;
	return text_find(object, "_dri.so");
}

/* A frame of a stack that has no symbol is named after its object. */
static bool stacks_show_graphics(const struct trace *trace)
{
	for (u32 id = 1; id <= trace->sites.strings.count; id++) {
		struct site site = trace_site(trace, id);

		if (is_graphics_library(trace_text(trace, site.object ?: site.function)))
			return true;
	}
	return false;
}

static bool may_present(const struct trace *trace)
{
	return !trace_meta(trace, META_PRESENTS) && stacks_show_graphics(trace);
}

int frames_hint_none(const struct trace *trace, struct error *err)
{
	if (trace_has_spans(trace))
		return error_hint(
			err,
			"pick a block from \"tracemark report\", and name it with --frame-block; a pattern such as 'draw*' will do%s",
			may_present(trace) ? ". Or record again with --frames" : "");
	if (may_present(trace))
		return error_hint(
			err,
			"the program uses OpenGL, Vulkan or Wayland: record again with --frames, which marks each present");
	if (trace_has_samples_or_wait_stacks(trace))
		return error_hint(
			err,
			"pick a function from \"tracemark report\", record again with --probe FUNCTION, and name it with --frame-block%s",
			trace_has(trace, EVENT_SWITCH) ?
				"; or take a thread's cycles with --frame-wakeups" :
				"");
	return error_hint(
		err,
		"%srecord again with %s--probe FUNCTION, or with a TRACEMARK_FRAME() once a frame",
		trace_has(trace, EVENT_SWITCH) ?
			"take a thread's cycles as the frames with --frame-wakeups, or " :
			"",
		trace_meta(trace, META_PRESENTS) ? "" : "--frames, with ");
}
