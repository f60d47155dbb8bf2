// SPDX-License-Identifier: MIT
/* Call stacks, by way of backtrace(), which needs no frame pointers. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/instrument/instrument.h"

/* More than there ever are between backtrace() and the program. */
#define OWN_FRAMES_MAX 8

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#else
#define backtrace(frames, size) 0 /* as in musl: a stack is then just the caller */
#endif

/* libgcc allocates while it holds a lock that backtrace() needs. */
static bool is_unwinder(const struct tracemark_object *object)
{
	return object && strstr(object->path, "/libgcc_s");
}

size_t tracemark_stack_capture(uint64_t *locations, void *caller)
{
	const struct tracemark_object *object = tracemark_object_at((uintptr_t)caller);
	void *frames[OWN_FRAMES_MAX + TRACEMARK_STACK_DEPTH];
	int saved_errno = errno;
	int count = is_unwinder(object) ? 0 : backtrace(frames, (int)TRACEMARK_COUNT_OF(frames));
	size_t depth = 0;
	int i = 0;

	while (i < count && frames[i] != caller)
		i++;
	locations[depth++] = tracemark_object_locate(object, (uintptr_t)caller);
	for (i++; i < count && depth < TRACEMARK_STACK_DEPTH; i++) {
		uintptr_t address = (uintptr_t)frames[i];

		if (!tracemark_object_holds(object, address))
			object = tracemark_object_at(address);
		locations[depth++] = tracemark_object_locate(object, address);
	}
	errno = saved_errno;
	return depth;
}

void *tracemark_stack_entry(void *caller)
{
	const struct tracemark_object *object = tracemark_object_at((uintptr_t)caller);
	void *frames[2 * OWN_FRAMES_MAX];
	int saved_errno = errno;
	int count = backtrace(frames, (int)TRACEMARK_COUNT_OF(frames));
	int i = 0;

	errno = saved_errno;
	while (i < count && frames[i] != caller)
		i++;
	while (i < count && tracemark_object_holds(object, (uintptr_t)frames[i]))
		i++;
	return i < count ? frames[i] : caller;
}

bool tracemark_stacks_wanted(void)
{
	enum { UNASKED, NO, YES };
	static int known = UNASKED;
	int answer = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (answer == UNASKED) {
		answer = secure_getenv(TRACEMARK_ENV_STACKS) ? YES : NO;
		__atomic_store_n(&known, answer, __ATOMIC_RELAXED);
	}
	return answer == YES;
}
