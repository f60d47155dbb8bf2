// SPDX-License-Identifier: MIT
/*
 * "record --allocs": the malloc family. A free is sent before it happens and an
 * allocation after, so an address is never seen in use twice, whatever the threads do.
 */
#include "lib/preload/allocs.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
	X(malloc) X(calloc) X(realloc) X(free) \
	X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc)
/* clang-format on */

static struct {
	FUNCTIONS(REAL_MEMBER)
} real;

/* Set inside a hook: what the allocator or the unwinder allocates is not the program's. */
static __thread bool busy;
static bool started, with_stacks, finding_real, has_sanitizer;

/* A sanitizer has an allocator of its own, perhaps in the executable, but tells of all it does. */
__attribute__((weak, visibility("default"))) int __sanitizer_install_malloc_and_free_hooks(
	void (*allocated)(const volatile void *memory, size_t size),
	void (*freeing)(const volatile void *memory));

HOOK void *pvalloc(size_t size);

static void find_real(void)
{
	finding_real = true;
	FUNCTIONS(REAL_FIND)
	finding_real = false;
}

static bool start_recording(void)
{
	if (busy || !tracemark_enabled())
		return false;
	busy = true;
	/* Other libraries' constructors allocate before ours has run. */
	if (!__atomic_load_n(&started, __ATOMIC_RELAXED)) {
		__atomic_store_n(&started, true, __ATOMIC_RELAXED);
		tracemark_send_free(NULL, TRACEMARK_HEAP_MALLOC, TRACEMARK_FREE_EVERYTHING);
	}
	return true;
}

bool allocs_enter(void)
{
	return !has_sanitizer && start_recording();
}

void *allocs_leave(bool recorded, void *memory, size_t size, void *caller)
{
	if (!recorded)
		return memory;
	if (memory)
		tracemark_send_alloc(NULL, TRACEMARK_HEAP_MALLOC, (uintptr_t)memory, size,
				     with_stacks ? caller : NULL);
	busy = false;
	return memory;
}

static void sanitizer_allocated(const volatile void *memory, size_t size)
{
	allocs_leave(start_recording(), (void *)memory, size, CALLER);
}

static void sanitizer_freeing(const volatile void *memory)
{
	if (!memory || !start_recording())
		return;
	tracemark_send_free(NULL, TRACEMARK_HEAP_MALLOC, (uintptr_t)memory);
	busy = false;
}

/*
 * The first backtrace() loads the unwinder. That is not safe inside malloc(),
 * and in one of the _STACK macros it would look like a leak of the program's.
 */
__attribute__((constructor)) static void allocs_start(void)
{
	uint64_t locations[TRACEMARK_STACK_DEPTH];

	if (!real.malloc)
		find_real();
	if (!allocs_enter())
		return;
	tracemark_stack_capture(locations, CALLER);
	with_stacks = tracemark_stacks_wanted();
	has_sanitizer =
		__sanitizer_install_malloc_and_free_hooks &&
		__sanitizer_install_malloc_and_free_hooks(sanitizer_allocated, sanitizer_freeing);
	allocs_watch_allocator(real.malloc);
	busy = false;
}

HOOK void *malloc(size_t size)
{
	bool recorded = allocs_enter();

	return allocs_leave(recorded, REAL(malloc)(size), size, CALLER);
}

HOOK void *calloc(size_t count, size_t size)
{
	bool recorded;

	/* Before glibc 2.34, dlsym() calls calloc(), and does without if that fails. */
	if (finding_real)
		return NULL;
	recorded = allocs_enter();
	return allocs_leave(recorded, REAL(calloc)(count, size), count * size, CALLER);
}

HOOK void free(void *memory)
{
	bool recorded = memory && allocs_enter();

	if (recorded)
		tracemark_send_free(NULL, TRACEMARK_HEAP_MALLOC, (uintptr_t)memory);
	REAL(free)(memory);
	allocs_leave(recorded, NULL, 0, NULL);
}

/* reallocarray() comes here too. */
HOOK void *realloc(void *old, size_t size)
{
	uintptr_t address = (uintptr_t)old;
	bool recorded = allocs_enter();
	void *memory;

	if (recorded && address)
		tracemark_send_free(NULL, TRACEMARK_HEAP_MALLOC, address);
	memory = REAL(realloc)(old, size);
	if (recorded && address && size && !memory)
		tracemark_send_alloc(NULL, TRACEMARK_HEAP_MALLOC, address, TRACEMARK_SIZE_KEPT,
				     NULL);
	return allocs_leave(recorded, memory, size, CALLER);
}

HOOK int posix_memalign(void **memory, size_t alignment, size_t size)
{
	bool recorded = allocs_enter();
	int ret = REAL(posix_memalign)(memory, alignment, size);

	allocs_leave(recorded, ret ? NULL : *memory, size, CALLER);
	return ret;
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
	bool recorded = allocs_enter();

	return allocs_leave(recorded, REAL(aligned_alloc)(alignment, size), size, CALLER);
}

HOOK void *memalign(size_t alignment, size_t size)
{
	bool recorded = allocs_enter();

	return allocs_leave(recorded, REAL(memalign)(alignment, size), size, CALLER);
}

HOOK void *valloc(size_t size)
{
	bool recorded = allocs_enter();

	return allocs_leave(recorded, REAL(valloc)(size), size, CALLER);
}

/* Not every libc has this one to call. */
HOOK void *pvalloc(size_t size)
{
	size_t page = (size_t)getpagesize();
	size_t whole_pages = size > SIZE_MAX - page ? SIZE_MAX : (size + page - 1) / page * page;
	bool recorded = allocs_enter();

	return allocs_leave(recorded, REAL(valloc)(whole_pages), size, CALLER);
}
