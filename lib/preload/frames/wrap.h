/* SPDX-License-Identifier: MIT */
/*
 * Stands in for functions of a library that may be loaded late, privately, or never, and that a
 * program may link or look up by name.
 */
#ifndef TRACEMARK_LIB_PRELOAD_FRAMES_WRAP_H
#define TRACEMARK_LIB_PRELOAD_FRAMES_WRAP_H

#include "lib/preload/hook.h"

/*
 * One name may stand for several functions, and one may call the other, as when a program brings
 * an EGL of its own that runs on the system's. So each that is looked up gets its own wrapper.
 */
#define WRAPPERS_MAX 4
#define CALLER_PAGES_MAX 128

struct wrapped {
	const char *name;
	void *wrappers[WRAPPERS_MAX];
	void *targets[WRAPPERS_MAX]; /* what each of those calls */
	void *linked; /* what the exported function calls for most callers; NULL until it is needed */
	void *global; /* what it calls for all, if the global scope has one */
	uintptr_t caller_pages[CALLER_PAGES_MAX]; /* the code for which that is known to be right */
};

/* What the program would have called without us, or NULL. */
void *wrapped_linked(struct wrapped *wrapped, void *caller);

/* Takes the result of a lookup, and returns what the program is to get. */
void *wrap_if_wanted(const char *name, void *function);

/* clang-format off */
#define WRAPPER_(type, name, parameters, target, ...)	\
	type name parameters				\
	{						\
		type (*real) parameters = target;	\
							\
		if (!real)				\
			return (type)0;			\
		__VA_ARGS__;				\
	}

#define NTH_WRAPPER_(n, type, name, parameters, ...) \
	static WRAPPER_(type, name##_##n, parameters, name##_wrapped.targets[n], __VA_ARGS__)

/* Defines an exported function and its wrappers. The last argument is their body, which calls real. */
#define WRAP(type, name, parameters, ...)							\
	static struct wrapped name##_wrapped;							\
	HOOK type name parameters;								\
	WRAPPER_(type, name, parameters, wrapped_linked(&name##_wrapped, CALLER), __VA_ARGS__)	\
	NTH_WRAPPER_(0, type, name, parameters, __VA_ARGS__)					\
	NTH_WRAPPER_(1, type, name, parameters, __VA_ARGS__)					\
	NTH_WRAPPER_(2, type, name, parameters, __VA_ARGS__)					\
	NTH_WRAPPER_(3, type, name, parameters, __VA_ARGS__)					\
	static struct wrapped name##_wrapped = {						\
		#name, { name##_0, name##_1, name##_2, name##_3 }				\
	};											\
	__attribute__((used, section("wrapped"))) static struct wrapped *name##_entry = &name##_wrapped
/* clang-format on */

#endif
