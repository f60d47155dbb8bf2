/* SPDX-License-Identifier: MIT */
/* What TracyC.h and Tracy.hpp share. Names that end in _ may change. */
#ifndef TRACEMARK_TRACY_IMPL_H
#define TRACEMARK_TRACY_IMPL_H

#include <stddef.h>
#include <stdint.h>

#ifndef TracyFunction
#define TracyFunction __func__
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine __LINE__
#endif
#ifndef TracyConcat
#define TracyConcat(a, b) TRACEMARK_TRACY_PASTE_(a, b)
#endif
#define TRACEMARK_TRACY_PASTE_(a, b) a##b

#if !defined(TRACY_ENABLE) || defined(TRACEMARK_DISABLE)

/* Arguments vanish unread, since they may name what only a profiled build has. */
#define TRACEMARK_TRACY_ON_ 0
#define TRACEMARK_TRACY_(...)
#define TRACEMARK_TRACY_TEST_(condition) 0

#else

/* As Tracy's does, this leaves a C program free to have a bool or a malloc() of its own. */
#ifdef TRACEMARK_NO_STDBOOL
#include <tracemark.h>
#else
#define TRACEMARK_NO_STDBOOL
#include <tracemark.h>
#undef TRACEMARK_NO_STDBOOL
#endif

#define TRACEMARK_TRACY_ON_ 1
#define TRACEMARK_TRACY_(...) __VA_ARGS__
#define TRACEMARK_TRACY_TEST_(condition) (condition)

struct ___tracy_c_zone_context {
	const struct tracemark_site *site;
	uint64_t token;
	void *owned; /* freed at the zone's end */
	int active;
};

TRACEMARK_INLINE struct ___tracy_c_zone_context tracemark_tracy_begin_(
	const struct tracemark_site *site)
{
	struct ___tracy_c_zone_context zone;

	zone.site = site;
	zone.token = site ? tracemark_begin(site) : 0;
	zone.owned = 0;
	zone.active = zone.token != 0;
	return zone;
}

TRACEMARK_INLINE void tracemark_tracy_end_(struct ___tracy_c_zone_context zone)
{
	if (zone.token)
		tracemark_leave(zone.site, zone.token);
	if (zone.owned)
		__builtin_free(zone.owned);
}

/* Inlined, so that a stack starts in the function that has the zone. */
TRACEMARK_INLINE __attribute__((__always_inline__)) const struct tracemark_site *
tracemark_tracy_with_stack_(const struct tracemark_site *site, int depth)
{
	if (depth > 0)
		tracemark_stack(site);
	return site;
}

/* The format need not be a literal, so the prefix cannot be joined to it. */
TRACEMARK_INLINE TRACEMARK_PRINTF(1, 2) void tracemark_tracy_namef_(const char *format, ...)
{
	__builtin_va_list arguments;
	char name[256] = "";

	__builtin_va_start(arguments, format);
	__builtin_vsnprintf(name, sizeof(name), format, arguments);
	__builtin_va_end(arguments);
	tracemark_annotatef(TRACEMARK_ZONE_NAME_PREFIX_ "%s", name);
}

TRACEMARK_INLINE void tracemark_tracy_use_(int unused, ...)
{
	(void)unused;
}

#endif

#ifdef TRACY_CALLSTACK
#define TRACEMARK_TRACY_DEPTH_ (TRACY_CALLSTACK + 0)
#else
#define TRACEMARK_TRACY_DEPTH_ 0
#endif

#define TRACEMARK_TRACY_HERE_ TracyConcat(tracemark_tracy_site_, __LINE__)
#define TRACEMARK_TRACY_SITE_(variable, name) \
	static const struct tracemark_site variable = { name, TracyFunction, TracyFile, TracyLine }

/* The site is evaluated only if the zone is recorded. */
#define TRACEMARK_TRACY_BEGIN_(site, depth, active)                                      \
	tracemark_tracy_begin_((active) && tracemark_enabled() ?                         \
				       tracemark_tracy_with_stack_(site, (int)(depth)) : \
				       NULL)

#define TRACEMARK_TRACY_IF_(condition, statement) \
	TRACEMARK_TRACY_(do {                     \
		if (condition) {                  \
			statement;                \
		}                                 \
	} while (0))

/* A marker whose name need not be a literal. call has tracemark_here. */
#define TRACEMARK_TRACY_NAMED_(name, call)                                                       \
	TRACEMARK_TRACY_(do {                                                                    \
		if (tracemark_enabled()) {                                                       \
			const struct tracemark_site tracemark_here = { name, __func__, __FILE__, \
								       __LINE__ };               \
			call;                                                                    \
		}                                                                                \
	} while (0))

#define TRACEMARK_TRACY_TEXTF_(zone, ...) \
	TRACEMARK_TRACY_IF_((zone).active, tracemark_annotatef(__VA_ARGS__))
#define TRACEMARK_TRACY_TEXT_(zone, text, size) \
	TRACEMARK_TRACY_TEXTF_(zone, "%.*s", (int)(size), text)
#define TRACEMARK_TRACY_NAMEF_(zone, ...) \
	TRACEMARK_TRACY_IF_((zone).active, tracemark_tracy_namef_(__VA_ARGS__))
#define TRACEMARK_TRACY_NAME_(zone, text, size) \
	TRACEMARK_TRACY_TEXTF_(zone, TRACEMARK_ZONE_NAME_PREFIX_ "%.*s", (int)(size), text)
#define TRACEMARK_TRACY_VALUE_(zone, value) \
	TRACEMARK_TRACY_TEXTF_(zone, "%llu", (unsigned long long)(value))

#define TRACEMARK_TRACY_FRAME_(set)                                                                \
	TRACEMARK_TRACY_NAMED_(set, tracemark_here.name ? tracemark_frame_named(&tracemark_here) : \
							  tracemark_frame())
#define TRACEMARK_TRACY_FRAME_START_(name) \
	TRACEMARK_TRACY_NAMED_(name, tracemark_async_begin(&tracemark_here, 0))
#define TRACEMARK_TRACY_FRAME_END_(name) \
	TRACEMARK_TRACY_NAMED_(name, tracemark_async_end(&tracemark_here, 0))

#define TRACEMARK_TRACY_MESSAGE_(text, size) \
	TRACEMARK_TRACY_(TRACEMARK_MESSAGE("%.*s", (int)(size), text))
#define TRACEMARK_TRACY_STRING_(text) TRACEMARK_TRACY_(TRACEMARK_MESSAGE("%s", text))

/* Evaluates nothing, but keeps a variable from being reported as unused. */
#define TRACEMARK_TRACY_USE_(...) \
	TRACEMARK_TRACY_((void)(0 && (tracemark_tracy_use_(0, __VA_ARGS__), 0)))

/* A statement, and arguments that it has no use for. */
#define TRACEMARK_TRACY_WITH_(statement, ...)      \
	TRACEMARK_TRACY_(do {                      \
		TRACEMARK_TRACY_USE_(__VA_ARGS__); \
		statement;                         \
	} while (0))

#define TRACEMARK_TRACY_ALLOC_(pointer, size, depth)                                            \
	TRACEMARK_TRACY_NAMED_("", tracemark_alloc(&tracemark_here, (uintptr_t)(pointer), size, \
						   (depth) > 0))
#define TRACEMARK_TRACY_FREE_(pointer) \
	TRACEMARK_TRACY_NAMED_("", tracemark_free(&tracemark_here, (uintptr_t)(pointer)))

/* Tracy too knows a fiber by the address of its name. */
#define TRACEMARK_TRACY_FIBER_(name) TRACEMARK_TRACY_(TRACEMARK_FIBER_ENTER((uintptr_t)(name)))

/* For what tracemark has no use for, such as colours. */
#define TRACEMARK_TRACY_IGNORE_ TRACEMARK_TRACY_((void)0)

#endif
