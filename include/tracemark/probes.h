/* SPDX-License-Identifier: MIT */
/* Memory, locks, call stacks and names. This is a part of <tracemark.h>: include that. */
#ifndef TRACEMARK_PROBES_H
#define TRACEMARK_PROBES_H

#include <tracemark.h>

/*
 * For an allocator of your own. So that the order holds across threads, report
 * an allocation after it is made, and a free before the memory can be reused.
 * A null pointer is ignored.
 */
#define TRACEMARK_ALLOC(pointer, size) TRACEMARK_ALLOC_(pointer, size, 0)
#define TRACEMARK_FREE(pointer) TRACEMARK_MARK1_("", tracemark_free, (uintptr_t)(pointer))

/*
 * For any kind of lock, which is known by its address. WAIT goes before a call
 * that may block, ACQUIRED or GAVE_UP after it, and RELEASED before the unlock.
 */
#define TRACEMARK_LOCK_WAIT(name, lock) TRACEMARK_LOCK_(name, lock, TRACEMARK_OP_WAIT)
#define TRACEMARK_LOCK_ACQUIRED(name, lock) TRACEMARK_LOCK_(name, lock, TRACEMARK_OP_ACQUIRED)
#define TRACEMARK_LOCK_ACQUIRED_SHARED(name, lock) \
	TRACEMARK_LOCK_(name, lock, TRACEMARK_OP_ACQUIRED_SHARED)
#define TRACEMARK_LOCK_GAVE_UP(name, lock) TRACEMARK_LOCK_(name, lock, TRACEMARK_OP_GAVE_UP)
#define TRACEMARK_LOCK_RELEASED(name, lock) TRACEMARK_LOCK_(name, lock, TRACEMARK_OP_RELEASED)

/*
 * The same as without _STACK, and the call stack is recorded too. They use
 * backtrace(), which takes microseconds and is not for signal handlers.
 */
#define TRACEMARK_FUNC_STACK() TRACEMARK_STACK_SCOPE_(__COUNTER__, __func__)
#define TRACEMARK_BLOCK_STACK(name) TRACEMARK_STACK_SCOPE_(__COUNTER__, "" name)
#define TRACEMARK_BLOCKF_STACK(...) TRACEMARK_STACK_SCOPEF_(__COUNTER__, __VA_ARGS__)
#define TRACEMARK_ALLOC_STACK(pointer, size) TRACEMARK_ALLOC_(pointer, size, 1)

/*
 * Each takes a format and its arguments. A thread's name may be longer than the
 * kernel's 15 bytes; it is evaluated even while idle, for a recorder to come.
 */
#define TRACEMARK_THREAD_NAME(...) TRACEMARK_ALWAYSF_(tracemark_thread_namef, __VA_ARGS__)
/* A label for the frame that is open. */
#define TRACEMARK_FRAME_LABEL(...) TRACEMARK_TEXTF_(tracemark_frame_labelf, __VA_ARGS__)
/* A line of text for the thread's innermost open block. */
#define TRACEMARK_ANNOTATE(...) TRACEMARK_TEXTF_(tracemark_annotatef, __VA_ARGS__)
/* A line that begins so also becomes the block's text, for a name that is known only by then. */
#define TRACEMARK_ZONE_NAME_PREFIX_ "zone name: "

#ifdef __cplusplus
extern "C" {
#endif

enum tracemark_lock_op {
	TRACEMARK_OP_WAIT = 0,
	TRACEMARK_OP_ACQUIRED = 1,
	TRACEMARK_OP_ACQUIRED_SHARED = 2,
	TRACEMARK_OP_GAVE_UP = 3,
	TRACEMARK_OP_RELEASED = 4
};

#ifndef TRACEMARK_DISABLE

/* The functions behind the macros. A site may be NULL; a lock takes the name of its site. */
TRACEMARK_API void tracemark_alloc(const struct tracemark_site *site, uintptr_t address,
				   size_t size, TRACEMARK_BOOL_ with_stack);
TRACEMARK_API void tracemark_free(const struct tracemark_site *site, uintptr_t address);
TRACEMARK_API void tracemark_lock(const struct tracemark_site *site, uintptr_t address,
				  enum tracemark_lock_op op);

/* Records the caller's stack for the block that it begins next, with the same site. */
TRACEMARK_API void tracemark_stack(const struct tracemark_site *site);

TRACEMARK_API void tracemark_thread_name(const char *name);
TRACEMARK_API void tracemark_thread_namef(const char *format, ...) TRACEMARK_PRINTF(1, 2);
TRACEMARK_API void tracemark_frame_label(const char *label);
TRACEMARK_API void tracemark_frame_labelf(const char *format, ...) TRACEMARK_PRINTF(1, 2);
TRACEMARK_API void tracemark_annotate(const char *text);
TRACEMARK_API void tracemark_annotatef(const char *format, ...) TRACEMARK_PRINTF(1, 2);

#define TRACEMARK_ALLOC_(pointer, size, with_stack)                                                \
	TRACEMARK_MARK_("", tracemark_alloc(&tracemark_here, (uintptr_t)(pointer), (size_t)(size), \
					    with_stack))
#define TRACEMARK_LOCK_(name, lock, op) \
	TRACEMARK_MARK_(name, tracemark_lock(&tracemark_here, (uintptr_t)(lock), op))

#define TRACEMARK_STACK_SCOPE_(n, name)                            \
	TRACEMARK_OPEN_(n, name,                                   \
			(tracemark_stack(&TRACEMARK_NTH_SITE_(n)), \
			 tracemark_begin(&TRACEMARK_NTH_SITE_(n))))
#define TRACEMARK_STACK_SCOPEF_(n, ...)                            \
	TRACEMARK_OPEN_(n, "" TRACEMARK_FIRST_(__VA_ARGS__, 0),    \
			(tracemark_stack(&TRACEMARK_NTH_SITE_(n)), \
			 tracemark_beginf(&TRACEMARK_NTH_SITE_(n), __VA_ARGS__)))

#define TRACEMARK_TEXTF_(function, ...) TRACEMARK_CALL_(function("" __VA_ARGS__))
#define TRACEMARK_ALWAYSF_(function, ...) function("" __VA_ARGS__)

#else /* TRACEMARK_DISABLE */

#define TRACEMARK_ALLOC_(pointer, size, with_stack) TRACEMARK_UNUSED_(((void)(pointer), size))
#define TRACEMARK_LOCK_(name, lock, op) TRACEMARK_MARK1_(name, tracemark_lock, lock)
#define TRACEMARK_STACK_SCOPE_(n, name) TRACEMARK_SCOPE_(n, name)
#define TRACEMARK_STACK_SCOPEF_(n, ...) TRACEMARK_SCOPEF_(n, __VA_ARGS__)
#define TRACEMARK_TEXTF_(function, ...) TRACEMARK_MARKF_(function, __VA_ARGS__)
#define TRACEMARK_ALWAYSF_(function, ...) TRACEMARK_MARKF_(function, __VA_ARGS__)

#endif /* TRACEMARK_DISABLE */

#ifdef __cplusplus
}
#endif

#endif
