/* SPDX-License-Identifier: MIT */
/*
 * tracemark: mark what a program is doing, on the kernel's timeline.
 *
 *	void draw(struct scene *scene)
 *	{
 *		TRACEMARK_FUNC();
 *		TRACEMARK_BLOCKF("mesh %s", scene->name);
 *		...
 *		TRACEMARK_FRAME();
 *	}
 *
 * Link with -ltracemark and run under "tracemark record". There is no init
 * call. While nobody records, a marker tests one flag and does not evaluate its
 * arguments; with -DTRACEMARK_DISABLE it is not compiled at all.
 *
 * Names and formats are string literals, but for the _DYNAMIC macros. Markers
 * keep errno, take no lock and no heap memory, and may be used from any thread
 * and from signal handlers.
 */
#ifndef TRACEMARK_H
#define TRACEMARK_H

#include <stddef.h>
#include <stdint.h>

/* For a C program that has a bool, a true or a false of its own. */
#if defined(TRACEMARK_NO_STDBOOL) && !defined(__cplusplus)
#define TRACEMARK_BOOL_ _Bool
#define TRACEMARK_FALSE_ 0
#else
#include <stdbool.h>
#define TRACEMARK_BOOL_ bool
#define TRACEMARK_FALSE_ false
#endif

/*
 * A block that lasts to the end of the enclosing scope, however that is left:
 * by return, break, continue, goto or a C++ exception. longjmp() and exit()
 * skip the end, and the block is then reported as unfinished. Each of these is
 * a declaration, so a goto or a case label must not jump past it into its
 * scope; gcc reports that in C only with -Wjump-misses-init.
 *
 * Formatted blocks are grouped by their format, and each keeps its own text.
 */
#define TRACEMARK_FUNC() TRACEMARK_SCOPE_(__COUNTER__, __func__)
#define TRACEMARK_BLOCK(name) TRACEMARK_SCOPE_(__COUNTER__, "" name)
#define TRACEMARK_BLOCKF(...) TRACEMARK_SCOPEF_(__COUNTER__, __VA_ARGS__)

/* A block that is not a scope. It ends on the same thread or fiber, under the same name or format. */
#define TRACEMARK_BEGIN(name) TRACEMARK_MARK_(name, tracemark_begin(&tracemark_here))
#define TRACEMARK_BEGINF(...) TRACEMARK_MARKF_(tracemark_beginf, __VA_ARGS__)
#define TRACEMARK_END(name) TRACEMARK_MARK_(name, tracemark_end(&tracemark_here))

/*
 * A block in which the thread only waits for others, even if it spins meanwhile. Give it a name
 * that no ordinary block has. The second form is ended by TRACEMARK_END().
 */
#define TRACEMARK_WAIT(name) TRACEMARK_WAIT_SCOPE_(__COUNTER__, "" name)
#define TRACEMARK_WAIT_BEGIN(name) TRACEMARK_MARK_(name, tracemark_wait_begin(&tracemark_here))

/* A span that may overlap others and end on another thread. The name and id pair its ends. */
#define TRACEMARK_ASYNC_BEGIN(name, id) \
	TRACEMARK_MARK1_(name, tracemark_async_begin, (uint64_t)(id))
#define TRACEMARK_ASYNC_END(name, id) TRACEMARK_MARK1_(name, tracemark_async_end, (uint64_t)(id))

/* The new value of an integer that belongs to the process. */
#define TRACEMARK_COUNTER(name, value) TRACEMARK_MARK1_(name, tracemark_counter, (int64_t)(value))
/* The same for a fraction. One that is not finite is recorded as a message. */
#define TRACEMARK_COUNTER_DOUBLE(name, value) \
	TRACEMARK_MARK1_(name, tracemark_counter_double, (double)(value))

#define TRACEMARK_MESSAGE(...) TRACEMARK_MARKF_(tracemark_messagef, __VA_ARGS__)

/* One frame ends and the next begins. */
#define TRACEMARK_FRAME() TRACEMARK_CALL_(tracemark_frame())
/* The same for one of several loops, such as "render". Each name has frames of its own. */
#define TRACEMARK_FRAME_NAMED(name) TRACEMARK_MARK_(name, tracemark_frame_named(&tracemark_here))

/*
 * Put one just before or just after each switch of stacks, so that open blocks follow their fiber.
 * The first says which fiber the thread runs from now on: an integer or a pointer that is not 0.
 * The second says that it is back on its own stack.
 */
#define TRACEMARK_FIBER_ENTER(id) TRACEMARK_MARK_FIBER_((uint64_t)(id))
#define TRACEMARK_FIBER_LEAVE() TRACEMARK_MARK_FIBER_(0)

#ifdef __cplusplus
extern "C" {
#endif

/* What a marker is called and where it stands. Unknown members are NULL or 0. */
struct tracemark_site {
	const char *name;
	const char *function;
	const char *file;
	unsigned int line;
};

#define TRACEMARK_API __attribute__((visibility("default")))
#define TRACEMARK_INLINE static inline __attribute__((__no_instrument_function__, __unused__))
#define TRACEMARK_PRINTF(string, first) __attribute__((__format__(__printf__, string, first)))

#ifndef TRACEMARK_DISABLE

/* Mutes or unmutes the whole process. It cannot start a recording or overrule TRACEMARK=off. */
TRACEMARK_API void tracemark_set_enabled(TRACEMARK_BOOL_ enabled);

/* Asks a flight recorder to save what it holds, and returns at once. */
TRACEMARK_API void tracemark_snapshot(void);

/*
 * The functions behind the macros, for other languages. They do nothing while
 * nobody records. A site need only be valid during the call. A format must
 * equal the site's name; the _text forms take a text that is already expanded.
 */
TRACEMARK_API TRACEMARK_BOOL_ tracemark_is_enabled(void);

/* These return a token for tracemark_leave(), which is 0 if nothing began. */
TRACEMARK_API uint64_t tracemark_begin(const struct tracemark_site *site);
TRACEMARK_API uint64_t tracemark_beginf(const struct tracemark_site *site, const char *format, ...)
	TRACEMARK_PRINTF(2, 3);
TRACEMARK_API uint64_t tracemark_begin_text(const struct tracemark_site *site, const char *text,
					    size_t length);
/* A site that is used here is a wait's, and begins no other kind of block. */
TRACEMARK_API uint64_t tracemark_wait_begin(const struct tracemark_site *site);

/* Ends the block that returned token, even if markers were muted meanwhile. */
TRACEMARK_API void tracemark_leave(const struct tracemark_site *site, uint64_t token);

/* Ends the thread's innermost block that has the site's name. */
TRACEMARK_API void tracemark_end(const struct tracemark_site *site);

TRACEMARK_API void tracemark_async_begin(const struct tracemark_site *site, uint64_t id);
TRACEMARK_API void tracemark_async_end(const struct tracemark_site *site, uint64_t id);
TRACEMARK_API void tracemark_counter(const struct tracemark_site *site, int64_t value);
TRACEMARK_API void tracemark_counter_double(const struct tracemark_site *site, double value);
TRACEMARK_API void tracemark_messagef(const struct tracemark_site *site, const char *format, ...)
	TRACEMARK_PRINTF(2, 3);
TRACEMARK_API void tracemark_message_text(const struct tracemark_site *site, const char *text,
					  size_t length);
TRACEMARK_API void tracemark_frame(void);
TRACEMARK_API void tracemark_frame_named(const struct tracemark_site *site);
TRACEMARK_API void tracemark_fiber_switch(uint64_t id); /* 0 for the thread's own stack */

/* Points to a word that is 0 while markers are idle. "tracemark record -p" can reach that word. */
extern TRACEMARK_API const uint32_t *tracemark_gate;

/* The same, whatever tracemark_set_enabled() says. */
extern TRACEMARK_API const uint32_t *tracemark_unmuted_gate;

/* Whether markers are being recorded: a guard for work that is done only for their sake. */
TRACEMARK_INLINE TRACEMARK_BOOL_ tracemark_enabled(void)
{
	const uint32_t *gate = __atomic_load_n(&tracemark_gate, __ATOMIC_RELAXED);

	return __builtin_expect(__atomic_load_n(gate, __ATOMIC_RELAXED) != 0, 0) != 0;
}

/* The rest of this file is how the macros work. Names that end in _ may change. */

struct tracemark_scope_ {
	const struct tracemark_site *site;
	uint64_t token;
};

TRACEMARK_INLINE void tracemark_scope_leave_(const struct tracemark_scope_ *scope)
{
	/* Recording may start in mid-block: end only what we began. */
	if (__builtin_expect(scope->token != 0, 0))
		tracemark_leave(scope->site, scope->token);
}

#define TRACEMARK_SITE_(variable, name) \
	static const struct tracemark_site variable = { name, __func__, __FILE__, __LINE__ }

#define TRACEMARK_OPEN_(n, name, begin)                                            \
	TRACEMARK_SITE_(tracemark_site_##n, name);                                 \
	__attribute__((__cleanup__(tracemark_scope_leave_), __unused__))           \
	const struct tracemark_scope_ tracemark_scope_##n = { &tracemark_site_##n, \
							      tracemark_enabled() ? (begin) : 0 }

#define TRACEMARK_SCOPE_(n, name) TRACEMARK_OPEN_(n, name, tracemark_begin(&TRACEMARK_NTH_SITE_(n)))
#define TRACEMARK_SCOPEF_(n, ...)                               \
	TRACEMARK_OPEN_(n, "" TRACEMARK_FIRST_(__VA_ARGS__, 0), \
			tracemark_beginf(&TRACEMARK_NTH_SITE_(n), __VA_ARGS__))
#define TRACEMARK_WAIT_SCOPE_(n, name) \
	TRACEMARK_OPEN_(n, name, tracemark_wait_begin(&TRACEMARK_NTH_SITE_(n)))
#define TRACEMARK_NTH_SITE_(n) tracemark_site_##n

#define TRACEMARK_CALL_(call)            \
	do {                             \
		if (tracemark_enabled()) \
			call;            \
	} while (0)

/* Even while muted, or later blocks would begin and end on the wrong fiber. */
TRACEMARK_INLINE TRACEMARK_BOOL_ tracemark_follows_fibers_(void)
{
	const uint32_t *gate = __atomic_load_n(&tracemark_unmuted_gate, __ATOMIC_RELAXED);

	return __builtin_expect(__atomic_load_n(gate, __ATOMIC_RELAXED) != 0, 0) != 0;
}

#define TRACEMARK_MARK_FIBER_(id)                   \
	do {                                        \
		if (tracemark_follows_fibers_())    \
			tracemark_fiber_switch(id); \
	} while (0)

#define TRACEMARK_MARK_(name, call)                       \
	do {                                              \
		TRACEMARK_SITE_(tracemark_here, "" name); \
		if (tracemark_enabled())                  \
			call;                             \
	} while (0)

#define TRACEMARK_MARK1_(name, function, argument) \
	TRACEMARK_MARK_(name, function(&tracemark_here, argument))
#define TRACEMARK_MARKF_(function, ...) \
	TRACEMARK_MARK_(TRACEMARK_FIRST_(__VA_ARGS__, 0), function(&tracemark_here, __VA_ARGS__))

#else /* TRACEMARK_DISABLE */

/* Never called: it lets the compiler check formats, and see variables as used. */
TRACEMARK_INLINE TRACEMARK_PRINTF(1, 2) int tracemark_check_format_(const char *format, ...)
{
	return *format;
}

#define TRACEMARK_UNUSED_(expression) ((void)(0 ? ((void)(expression), 0) : 0))

#define TRACEMARK_SCOPE_(n, name) TRACEMARK_UNUSED_SCOPE_(n, name)
#define TRACEMARK_SCOPEF_(n, ...) \
	TRACEMARK_UNUSED_SCOPE_(n, tracemark_check_format_("" __VA_ARGS__))
#define TRACEMARK_WAIT_SCOPE_(n, name) TRACEMARK_UNUSED_SCOPE_(n, name)
#define TRACEMARK_CALL_(call) ((void)0)
#define TRACEMARK_MARK_FIBER_(id) TRACEMARK_UNUSED_(id)
#define TRACEMARK_MARK_(name, call) TRACEMARK_UNUSED_("" name)
#define TRACEMARK_MARK1_(name, function, argument) TRACEMARK_UNUSED_(((void)("" name), argument))
#define TRACEMARK_MARKF_(function, ...) TRACEMARK_UNUSED_(tracemark_check_format_("" __VA_ARGS__))

#define tracemark_enabled() TRACEMARK_FALSE_
#define tracemark_is_enabled() TRACEMARK_FALSE_
#define tracemark_set_enabled(enabled) TRACEMARK_UNUSED_(enabled)
#define tracemark_snapshot() ((void)0)

#endif /* TRACEMARK_DISABLE */

#define TRACEMARK_FIRST_(first, ...) first

/* A scoped block that is compiled away is still a declaration, so others may follow it in C89. */
#define TRACEMARK_UNUSED_SCOPE_(n, expression)                          \
	__attribute__((__unused__)) const int TRACEMARK_NTH_SCOPE_(n) = \
		(0 ? ((void)(expression), 0) : 0)
#define TRACEMARK_NTH_SCOPE_(n) tracemark_scope_##n

#ifdef __cplusplus
}
#endif

#include <tracemark/block_names.h>
#include <tracemark/probes.h>

#endif
