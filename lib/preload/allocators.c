// SPDX-License-Identifier: MIT
/*
 * "record --allocs": C++'s new and delete under jemalloc and tcmalloc, whose operators do not call
 * malloc() and free(). Both allocators can tell of what they do. Operators of our own would take
 * the place of a plug-in's, and nothing says reliably which object called one.
 */
#include "lib/preload/allocs.h"

#define OPTIONAL __attribute__((weak, visibility("default")))

/* From gperftools/malloc_hook_c.h. */
OPTIONAL int MallocHook_AddNewHook(void (*hook)(const void *memory, size_t size));
OPTIONAL int MallocHook_AddDeleteHook(void (*hook)(const void *memory));

OPTIONAL int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

/* From jemalloc's internal/hook.h. Its operators pass for the functions that are named here. */
enum { JEMALLOC_MALLOC = 0, JEMALLOC_ALIGNED_ALLOC = 2 };
enum { JEMALLOC_FREE = 0, JEMALLOC_SDALLOCX = 2 };

struct jemalloc_hooks {
	void (*allocated)(void *extra, int function, void *memory, uintptr_t result,
			  uintptr_t *arguments);
	void (*freeing)(void *extra, int function, void *memory, uintptr_t *arguments);
	void *resized, *extra;
};

/* These also hear of the calls that our malloc() passes on, which allocs_enter() turns away. */
static void record_new(const void *memory, size_t size, void *in_allocator)
{
	if (memory && allocs_enter())
		allocs_leave(true, (void *)memory, size,
			     tracemark_stacks_wanted() ? tracemark_stack_entry(in_allocator) :
							 NULL);
}

static void record_delete(const void *memory)
{
	if (!memory || !allocs_enter())
		return;
	tracemark_send_free(NULL, TRACEMARK_HEAP_MALLOC, (uintptr_t)memory);
	allocs_leave(true, NULL, 0, NULL);
}

static void tcmalloc_allocated(const void *memory, size_t size)
{
	record_new(memory, size, CALLER);
}

static void jemalloc_allocated(void *extra, int function, void *memory, uintptr_t result,
			       uintptr_t *arguments)
{
	if (function == JEMALLOC_MALLOC)
		record_new(memory, arguments[0], CALLER);
	else if (function == JEMALLOC_ALIGNED_ALLOC)
		record_new(memory, arguments[1], CALLER);
}

static void jemalloc_freeing(void *extra, int function, void *memory, uintptr_t *arguments)
{
	if (function == JEMALLOC_FREE || function == JEMALLOC_SDALLOCX)
		record_delete(memory);
}

static bool share_object(void *function, void *other)
{
	Dl_info one, two;

	return function && dladdr(function, &one) && dladdr(other, &two) &&
	       one.dli_fbase == two.dli_fbase;
}

void allocs_watch_allocator(void *real_malloc)
{
	struct jemalloc_hooks hooks = { jemalloc_allocated, jemalloc_freeing };
	void *handle;
	size_t size = sizeof(handle);

	if (share_object(mallctl, real_malloc))
		mallctl("experimental.hooks.install", &handle, &size, &hooks, sizeof(hooks));
	else if (share_object(MallocHook_AddNewHook, real_malloc) && MallocHook_AddDeleteHook &&
		 MallocHook_AddDeleteHook(record_delete))
		MallocHook_AddNewHook(tcmalloc_allocated);
}
