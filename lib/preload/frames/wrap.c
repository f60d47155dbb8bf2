// SPDX-License-Identifier: MIT
#include "lib/preload/frames/wrap.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

/*
 * dlsym() finds RTLD_NEXT and RTLD_DEFAULT from its return address, so its hook must end in a
 * jump. Compilers make one on these architectures, with the flags of mk/preload.mk.
 */
#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__i386__) || defined(__aarch64__))
#define HOOKS_DLSYM 1
#else
#define HOOKS_DLSYM 0
#endif

#define PAGE_BYTES_MIN 4096

#pragma GCC visibility push(hidden)
extern struct wrapped *__start_wrapped[], *__stop_wrapped[];
extern const char __ehdr_start[], __etext[];
#pragma GCC visibility pop

static struct {
	REAL_MEMBER(dlsym) /* libc's, for our own lookups */
	REAL_MEMBER(dlclose)
	typeof(dlsym) *next_dlsym; /* for the program's, since an overlay may have a hook too */
} real;

static typeof(dlsym) *find_dlsym(void)
{
#if HOOKS_DLSYM
	static const char *const versions[] = { "GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17",
						"GLIBC_2.0" };
	void *found = NULL;

	for (size_t i = 0; !found && i < TRACEMARK_COUNT_OF(versions); i++)
		found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
	return found;
#else
	return dlsym;
#endif
}

__attribute__((constructor)) static void find_real(void)
{
	real.dlsym = find_dlsym();
	real.dlclose = real.dlsym(RTLD_NEXT, "dlclose");
	real.next_dlsym = real.dlsym(RTLD_NEXT, "dlsym");
}

static bool is_ours(const void *function)
{
	return (uintptr_t)function >= (uintptr_t)__ehdr_start &&
	       (uintptr_t)function < (uintptr_t)__etext;
}

static bool is_loaded(const void *function)
{
	Dl_info info;

	return function && dladdr(function, &info);
}

/* Looks in an object that is loaded, and in the libraries that it needs. */
static void *find_in(const char *path, const char *name)
{
	void *handle = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *found = handle ? REAL(dlsym)(handle, name) : NULL;

	if (handle)
		REAL(dlclose)(handle);
	return is_ours(found) ? NULL : found;
}

/* RTLD_NEXT does not reach the libraries of a plug-in that was loaded with RTLD_LOCAL. */
static void *find_private(const void *caller, const char *name)
{
	Dl_info info;

	return dladdr(caller, &info) ? find_in(info.dli_fname, name) : NULL;
}

struct nth_object {
	size_t left;
	char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *info, size_t size, void *context)
{
	struct nth_object *nth = context;

	if (nth->left--)
		return 0;
	snprintf(nth->path, sizeof(nth->path), "%s", info->dlpi_name);
	return 1;
}

/* For a caller that a tail call has hidden. dlopen() could deadlock inside dl_iterate_phdr(). */
static void *find_anywhere(const char *name)
{
	struct nth_object nth;
	void *found = NULL;

	for (size_t n = 0; !found; n++) {
		nth.left = n;
		if (!dl_iterate_phdr(copy_nth_path, &nth))
			break;
		found = find_in(nth.path, name);
	}
	return found;
}

/* Two private plug-ins may each link a function of this name, so the answer depends on the caller. */
void *wrapped_linked(struct wrapped *wrapped, void *caller)
{
	uintptr_t page = (uintptr_t)caller / PAGE_BYTES_MIN;
	uintptr_t *known = &wrapped->caller_pages[page % CALLER_PAGES_MAX];
	void *linked = __atomic_load_n(&wrapped->linked, __ATOMIC_RELAXED);
	void *found = __atomic_load_n(&wrapped->global, __ATOMIC_RELAXED);
	int saved_errno = errno;

	if (likely(found))
		return found;
	if (likely(linked && __atomic_load_n(known, __ATOMIC_RELAXED) == page))
		return linked;
	found = REAL(dlsym)(RTLD_NEXT, wrapped->name);
	__atomic_store_n(&wrapped->global, found, __ATOMIC_RELAXED);
	found = found ?: find_private(caller, wrapped->name);
	found = found ?: linked ?: find_anywhere(wrapped->name);
	dlerror();
	linked = __sync_val_compare_and_swap(&wrapped->linked, NULL, found);
	if (!linked || linked == found)
		__atomic_store_n(known, page, __ATOMIC_RELAXED);
	errno = saved_errno;
	return found;
}

static void wrapped_forget(struct wrapped *wrapped)
{
	for (size_t i = 0; i < CALLER_PAGES_MAX; i++)
		__atomic_store_n(&wrapped->caller_pages[i], 0, __ATOMIC_RELAXED);
	__atomic_store_n(&wrapped->linked, NULL, __ATOMIC_RELAXED);
	__atomic_store_n(&wrapped->global, NULL, __ATOMIC_RELAXED);
}

/* A library that is loaded again may be at another address. */
HOOK int dlclose(void *handle)
{
	int ret = REAL(dlclose)(handle);

	for (struct wrapped **each = __start_wrapped; each < __stop_wrapped; each++)
		wrapped_forget(*each);
	return ret;
}

static struct wrapped *wrapped_named(const char *name)
{
	for (struct wrapped **each = __start_wrapped; name && each < __stop_wrapped; each++)
		if (!strcmp((*each)->name, name))
			return *each;
	return NULL;
}

/* A wrapper is free again once its target is unloaded. With none free, calls go unseen. */
static void *wrapper_for(struct wrapped *wrapped, void *function)
{
	for (size_t i = 0; i < WRAPPERS_MAX; i++)
		if (__atomic_load_n(&wrapped->targets[i], __ATOMIC_RELAXED) == function)
			return wrapped->wrappers[i];
	for (size_t i = 0; i < WRAPPERS_MAX; i++) {
		void *old = __atomic_load_n(&wrapped->targets[i], __ATOMIC_RELAXED);

		if (!is_loaded(old) &&
		    __atomic_compare_exchange_n(&wrapped->targets[i], &old, function, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return wrapped->wrappers[i];
	}
	return function;
}

void *wrap_if_wanted(const char *name, void *function)
{
	struct wrapped *wrapped = wrapped_named(name);

	if (!wrapped || is_ours(function) || !is_loaded(function))
		return function;
	return wrapper_for(wrapped, function);
}

#if HOOKS_DLSYM

/* Whether the lookup would succeed only because we export the name. */
static __attribute__((noinline)) bool finds_only_us(void *handle, const char *name, void *caller)
{
	return is_ours(REAL(dlsym)(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name)) &&
	       !REAL(dlsym)(RTLD_NEXT, name) && !find_private(caller, name);
}

/* A lookup that fails, for the sake of dlerror(). It must return here. */
static __attribute__((noinline)) void *fail_to_find(const char *name)
{
	void *volatile nothing = REAL(dlsym)(RTLD_NEXT, name);

	return nothing;
}

HOOK void *dlsym(void *restrict handle, const char *restrict name)
{
	typeof(dlsym) *next = REAL(next_dlsym);

	if (unlikely(wrapped_named(name))) {
		if (finds_only_us(handle, name, CALLER))
			return fail_to_find(name);
		if (handle != RTLD_NEXT && handle != RTLD_DEFAULT)
			return wrap_if_wanted(name, next(handle, name));
	}
	return next(handle, name);
}

#endif
