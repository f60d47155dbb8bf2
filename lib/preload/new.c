// SPDX-License-Identifier: MIT
/*
 * "record --allocs": C++'s new and delete. Those of libstdc++ and libc++ call malloc() and free(),
 * and are merely passed on. An allocator such as jemalloc or tcmalloc has its own, which do not.
 */
#include <malloc.h>
#include <stdlib.h>

#include "lib/preload/allocs.h"

/* Parts of the mangled names. */
#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGN "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

struct cxx_operator {
	const char *symbol;
	void *next; /* NULL in a C program, which may yet load C++ */
	bool bypasses_malloc;
	bool is_resolved;
};

static bool is_in_allocator(void *function)
{
	Dl_info of_function, of_malloc;

	return dladdr(function, &of_function) && dladdr(dlsym(RTLD_NEXT, "malloc"), &of_malloc) &&
	       of_function.dli_fbase == of_malloc.dli_fbase;
}

/* A failed dlsym() allocates its message, which the second dlerror() frees. */
static void resolve(struct cxx_operator *op)
{
	bool entered = allocs_enter();

	op->next = dlsym(RTLD_NEXT, op->symbol);
	op->bypasses_malloc = op->next && is_in_allocator(op->next);
	if (!op->next && dlerror())
		dlerror();
	__atomic_store_n(&op->is_resolved, true, __ATOMIC_RELEASE);
	allocs_leave(entered, NULL, 0, NULL);
}

static inline void *next_of(struct cxx_operator *op)
{
	if (unlikely(!__atomic_load_n(&op->is_resolved, __ATOMIC_ACQUIRE)))
		resolve(op);
	return op->next;
}

/* The operator that the caller would have got without us. Only that can throw std::bad_alloc. */
static void *find_for_caller(const struct cxx_operator *op, void *caller)
{
	Dl_info info;
	void *object =
		dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *function = object ? dlsym(object, op->symbol) : NULL;

	if (!function)
		abort();
	dlclose(object);
	return function;
}

static void *new_from_malloc(size_t size, size_t alignment, void *caller)
{
	bool recorded = allocs_enter();
	void *memory = alignment ? memalign(alignment, size ?: 1) : malloc(size ?: 1);

	return allocs_leave(recorded, memory, size, caller);
}

/* An operator may throw, so nothing is held while it runs. It may call malloc() after all. */
static void *record_new(void *memory, size_t size, void *caller)
{
	return memory == allocs_latest ? memory :
					 allocs_leave(allocs_enter(), memory, size, caller);
}

static bool record_delete(void *memory)
{
	bool recorded = memory && allocs_enter();

	if (recorded)
		tracemark_send_free(NULL, TRACEMARK_HEAP_MALLOC, (uintptr_t)memory);
	return recorded;
}

/* See hook.h for why it is resolved early. */
#define OPERATOR(type, name, mangled, parameters)                     \
	HOOK type name parameters __asm__(mangled);                   \
	static struct cxx_operator name##_op = { mangled };           \
	__attribute__((constructor)) static void name##_resolve(void) \
	{                                                             \
		next_of(&name##_op);                                  \
	}                                                             \
	type name parameters

#define NEW(name, mangled, parameters, arguments, alignment)                           \
	OPERATOR(void *, name, mangled, parameters)                                    \
	{                                                                              \
		typeof(name) *next = next_of(&name##_op);                              \
		void *memory = next ? NULL : new_from_malloc(size, alignment, CALLER); \
		if (memory)                                                            \
			return memory;                                                 \
		if (!next)                                                             \
			next = find_for_caller(&name##_op, CALLER);                    \
		if (!name##_op.bypasses_malloc)                                        \
			return next arguments;                                         \
		allocs_latest = NULL;                                                  \
		return record_new(next arguments, size, CALLER);                       \
	}

#define DELETE(name, mangled, parameters, arguments)                                \
	OPERATOR(void, name, mangled, parameters)                                   \
	{                                                                           \
		typeof(name) *next = next_of(&name##_op);                           \
		bool recorded = name##_op.bypasses_malloc && record_delete(memory); \
		if (next)                                                           \
			next arguments;                                             \
		else                                                                \
			free(memory);                                               \
		allocs_leave(recorded, NULL, 0, NULL);                              \
	}

/* clang-format off */
#define NEW_FORMS(name, prefix) \
	NEW(name, prefix SIZE, (size_t size), (size), 0) \
	NEW(name##_nothrow, prefix SIZE NOTHROW, (size_t size, void *tag), (size, tag), 0) \
	NEW(name##_aligned, prefix SIZE ALIGN, (size_t size, size_t align), (size, align), align) \
	NEW(name##_aligned_nothrow, prefix SIZE ALIGN NOTHROW, \
	    (size_t size, size_t align, void *tag), (size, align, tag), align)

#define DELETE_FORMS(name, prefix) \
	DELETE(name, prefix, (void *memory), (memory)) \
	DELETE(name##_nothrow, prefix NOTHROW, (void *memory, void *tag), (memory, tag)) \
	DELETE(name##_sized, prefix SIZE, (void *memory, size_t size), (memory, size)) \
	DELETE(name##_aligned, prefix ALIGN, (void *memory, size_t align), (memory, align)) \
	DELETE(name##_aligned_nothrow, prefix ALIGN NOTHROW, \
	       (void *memory, size_t align, void *tag), (memory, align, tag)) \
	DELETE(name##_sized_aligned, prefix SIZE ALIGN, \
	       (void *memory, size_t size, size_t align), (memory, size, align))

NEW_FORMS(new_object, "_Znw")
NEW_FORMS(new_array, "_Zna")
DELETE_FORMS(delete_object, "_ZdlPv")
DELETE_FORMS(delete_array, "_ZdaPv")
/* clang-format on */
