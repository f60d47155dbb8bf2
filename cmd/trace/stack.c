// SPDX-License-Identifier: MIT
#include "trace/stack.h"

static const char *const runtime_objects[] = {
	KERNEL_OBJECT, "[vdso]",       "ld-linux",  "ld-musl",	    "ld-2.",	    "libc.so",
	"libc-2.",     "libm.so",      "libm-2.",   "librt.",	    "libdl.",	    "libpthread",
	"libgcc_s.",   "libstdc++.so", "libc++.so", "libc++abi",    "libtracemark", "libasan.",
	"libtsan.",    "liblsan.",     "libubsan.", "libclang_rt.",
};

/* What is inlined from these, or linked statically, is in the program's object. */
static const char *const runtime_files[] = { "/usr/include/", "/usr/lib/gcc/", "/usr/lib/llvm",
					     "/usr/bin/../lib/", "/rustc/" };
static const char *const runtime_functions[] = { "tracemark_", "std::", "__libc_",
						 "__interceptor_" };

#define starts_with_any(text, prefixes) has_prefix_among(text, prefixes, ARRAY_SIZE(prefixes))

static bool has_prefix_among(struct text text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_take_prefix(&text, prefixes[i]))
			return true;
	return false;
}

u32 trace_kernel_site(struct trace *trace, struct text function)
{
	struct site site = { .function = trace_intern(trace, function) };

	site.object = trace_intern(trace, text_of(KERNEL_OBJECT));
	return trace_intern_site(trace, site);
}

bool site_is_kernel(const struct trace *trace, u32 site)
{
	return !strcmp(trace_string(trace, trace_site(trace, site).object), KERNEL_OBJECT);
}

bool site_is_runtime(const struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, id);
	struct text function = trace_text(trace, site.function);

	/* perf prints no object for glibc's functions that have another name in their symbols. */
	if (!site.object && text_take_prefix(&function, "__"))
		return true;
	/* A frame with no symbol is named after its object. */
	return starts_with_any(site.object ? trace_text(trace, site.object) : function,
			       runtime_objects) ||
	       starts_with_any(trace_text(trace, site.file), runtime_files) ||
	       starts_with_any(function, runtime_functions) ||
	       text_equal(function, text_of("_start"));
}

size_t stack_kernel_depth(const struct trace *trace, struct stack stack)
{
	size_t depth = 0;

	while (depth < stack.depth && site_is_kernel(trace, stack.sites[depth]))
		depth++;
	return depth;
}

/* Linked statically, our library's inner functions look like the program's. It never calls back. */
static size_t marker_call_depth(const struct trace *trace, struct stack stack)
{
	for (size_t depth = stack.depth; depth; depth--) {
		struct text function =
			trace_text(trace, trace_site(trace, stack.sites[depth - 1]).function);

		if (text_take_prefix(&function, "tracemark_"))
			return depth;
	}
	return 0;
}

size_t stack_own_frame(const struct trace *trace, struct stack stack)
{
	size_t first = stack.depth;

	for (size_t i = marker_call_depth(trace, stack); i < stack.depth; i++) {
		if (site_is_runtime(trace, stack.sites[i]))
			continue;
		if (trace_site(trace, stack.sites[i]).line)
			return i;
		first = min(first, i);
	}
	return first;
}
