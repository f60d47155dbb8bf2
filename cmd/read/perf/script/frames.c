// SPDX-License-Identifier: MIT
#include "read/perf/script/frames.h"

#include "trace/stack.h"

#define FRAMES_MAX 1024

static struct text object_name(const struct script_frame *frame)
{
	struct text path = frame->object;

	if (frame->is_kernel)
		return text_of(KERNEL_OBJECT);
	if (text_take_prefix(&path, "/tmp/perf-") && text_find(path, ".map"))
		return text_of(JIT_OBJECT);
	path = text_base_name(frame->object);
	return path.len ? path : TEXT_NONE;
}

void script_frames_add(struct script_frames *frames, const struct script_frame *frame)
{
	struct printed_frame added = { .address = frame->address, .is_inlined = frame->is_inlined };

	added.site.function =
		frame->function.len ? trace_intern(frames->trace, frame->function) : 0;
	added.site.object = trace_intern(frames->trace, object_name(frame));
	if (frames->frames.count < FRAMES_MAX)
		vec_push(&frames->frames, added);
}

void script_frames_set_source(struct script_frames *frames, const struct script_source *source)
{
	struct printed_frame *frame;

	if (!frames->frames.count || frames->frames.count == FRAMES_MAX)
		return;
	frame = &vec_last(&frames->frames);
	frame->is_inlined |= source->is_inlined;
	frame->site.file = trace_intern(frames->trace, source->file);
	frame->site.line = source->line;
}

/* An inlined function is in the object of the frame that it shares its address with. */
static void fill_in_objects(struct script_frames *frames)
{
	for (size_t i = frames->frames.count; i-- > 1;) {
		struct printed_frame *outer = &frames->frames.items[i], *inner = outer - 1;

		if (inner->is_inlined && inner->address == outer->address && !inner->site.object)
			inner->site.object = outer->site.object;
	}
}

u32 script_frames_take(struct script_frames *frames)
{
	struct trace *trace = frames->trace;

	fill_in_objects(frames);
	frames->sites.count = 0;
	vec_for_each(frame, &frames->frames) {
		struct site site = frame->site;

		/* Where code has no frame pointers, the kernel collects words that are no addresses. */
		if (!site.function && !site.object && frames->sites.count)
			continue;
		site.function = site.function ?: trace_intern(trace, text_of(UNKNOWN_FUNCTION));
		vec_push(&frames->sites, trace_intern_site(trace, site));
	}
	frames->frames.count = 0;
	return stack_store_add(frames->stacks,
			       (struct stack){ frames->sites.items, frames->sites.count });
}

void script_frames_release(struct script_frames *frames)
{
	vec_release(&frames->frames);
	vec_release(&frames->sites);
}
