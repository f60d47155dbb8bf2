// SPDX-License-Identifier: MIT
#include "analyze/stack_functions.h"

#include "analyze/qualified_name.h"

/* Far more than a recorder unwinds. It bounds the work that a damaged file can cause. */
#define FUNCTION_DEPTH_MAX 1024

static struct text name_at(const struct trace *trace, struct stack stack, size_t index)
{
	return trace_text(trace, trace_site(trace, stack.sites[index]).function);
}

static bool starts_with(struct text text, const char *prefix)
{
	return text_take_prefix(&text, prefix);
}

/* A function with no symbol is called "libgame.so+0x1a40", or "?" outside any object. */
static struct text object_in_name(struct text name)
{
	const char *offset = name.len ? text_find(name, "+0x") : NULL;

	return offset ? text_before(name, offset) : TEXT_NONE;
}

u32 site_function(struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, id);
	struct text name = trace_text(trace, site.function);

	if (!name.len || text_is(name, "?") || starts_with(name, "?+0x"))
		site.function = trace_intern(trace, text_of(UNKNOWN_FUNCTION));
	else if (!site.object)
		site.object = trace_intern(trace, object_in_name(name));
	site.line = 0;
	return trace_intern_site(trace, site);
}

u32 site_function_or_object(struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, site_function(trace, id));
	struct text object = object_in_name(trace_text(trace, site.function));
	struct buf name = { 0 };

	if (object.len) {
		buf_printf(&name, object.ptr[0] == '[' ? "%.*s" : "[%.*s]", TEXT_ARGS(object));
		site.function = trace_intern(trace, buf_text(&name));
		buf_release(&name);
	}
	return trace_intern_site(trace, site);
}

static bool is_scheduler(const struct trace *trace, struct stack stack, size_t index)
{
	struct text name = name_at(trace, stack, index);

	return site_is_kernel(trace, stack.sites[index]) &&
	       (text_is_one_of(name, "__schedule|schedule") || starts_with(name, "perf_") ||
		starts_with(name, "__perf_") || starts_with(name, "__traceiter_"));
}

static struct stack inner_frames(const struct trace *trace, u32 id, bool is_wait)
{
	struct stack stack = stack_of(trace, id);

	stack.depth = min(stack.depth, FUNCTION_DEPTH_MAX);
	for (; is_wait && stack.depth > 1 && is_scheduler(trace, stack, 0); stack.depth--)
		stack.sites++;
	return stack;
}

/* In a stripped program _start has no name, so it is found by what it calls. */
static size_t depth_without_start_up(const struct trace *trace, struct stack stack)
{
	size_t depth = stack.depth;

	if (depth > 2 && starts_with(name_at(trace, stack, depth - 2), "__libc_start_main"))
		depth -= 2;
	for (size_t inside = depth; inside; inside--)
		if (!site_is_runtime(trace, stack.sites[inside - 1]))
			return inside;
	return depth;
}

/* A marker has __func__, "draw". A frame may have "Mesh::draw<int>(bool)" or "draw.isra.0". */
static bool is_function_called(struct text function, const char *name)
{
	struct text rest = function;

	if (text_take_prefix(&rest, name) && (!rest.len || rest.ptr[0] == '.'))
		return true;
	rest = qualified_name_split(function).method;
	return text_take_prefix(&rest, name) && (!rest.len || strchr("<[", rest.ptr[0]));
}

static bool may_be_one_file(const struct trace *trace, str_id a, str_id b)
{
	return !a || !b ||
	       !strcmp(basename(trace_string(trace, a)), basename(trace_string(trace, b)));
}

/* Of the frames below depth, the outermost that is in the marker's function; else depth. */
static size_t find_marker(const struct trace *trace, struct stack stack, size_t depth,
			  struct site marker)
{
	const char *name = trace_string(trace, marker.function);

	for (size_t i = depth; *name && i--;) {
		struct site frame = trace_site(trace, stack.sites[i]);

		if (is_function_called(trace_text(trace, frame.function), name) &&
		    may_be_one_file(trace, frame.file, marker.file))
			return i;
	}
	return depth;
}

/*
 * The index of the frame that opened the block, or else an enclosing block; the depth if there is
 * none. Blocks and frames are matched from the outside in, which keeps recursion in step.
 */
static size_t find_opener(const struct trace *trace, struct stack stack, const struct span *block)
{
	VEC(const struct span *) blocks = { 0 };
	size_t opener = stack.depth;
	u32 line = 0;

	for (; block; block = block->parent)
		vec_push(&blocks, block);
	while (blocks.count) {
		const struct span *span = blocks.items[--blocks.count];
		struct site marker = trace_site(trace, span->site);
		/* One call opens a block inside another only further down in its source. */
		size_t depth = min(opener + (marker.line > line), stack.depth), found;

		marker.function = marker.function ?: span->name;
		found = find_marker(trace, stack, depth, marker);
		if (found < depth) {
			opener = found;
			line = marker.line;
		}
	}
	vec_release(&blocks);
	return opener;
}

/* The opener stays where it is the function to blame, unless the block is named after it. */
static size_t depth_inside(const struct trace *trace, struct stack stack, const struct span *block)
{
	size_t opener = find_opener(trace, stack, block);

	if (opener == stack.depth)
		return depth_without_start_up(trace, stack);
	if (stack_own_frame(trace, stack) < opener ||
	    is_function_called(name_at(trace, stack, opener), trace_string(trace, block->name)))
		return opener;
	return opener + 1;
}

struct stack stack_to_show(const struct trace *trace, u32 id, bool is_wait,
			   const struct span *block)
{
	struct stack stack = inner_frames(trace, id, is_wait);

	stack.depth = depth_inside(trace, stack, block);
	return stack;
}

u32 stack_own_function(struct trace *trace, u32 id, bool is_wait)
{
	struct stack stack = stack_to_show(trace, id, is_wait, NULL);
	size_t own = stack_own_frame(trace, stack);

	return site_function(trace, stack.depth ? stack.sites[own < stack.depth ? own : 0] : 0);
}
