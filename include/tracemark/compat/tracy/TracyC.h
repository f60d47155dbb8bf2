/* SPDX-License-Identifier: MIT */
/*
 * For code that was written for Tracy's C API: define TRACY_ENABLE, and build with the flags of
 * "pkg-config --cflags --libs tracemark-tracy". Without TRACY_ENABLE it compiles away.
 */
#ifndef TRACEMARK_TRACY_TRACYC_H
#define TRACEMARK_TRACY_TRACYC_H

#include "tracemark_impl.h"

/* Most of Tracy's C macros bring their own semicolon, and programs leave it out. */
#define TRACEMARK_TRACY_C_(...) TRACEMARK_TRACY_(__VA_ARGS__;)

#define TracyCZoneNS(zone, name, depth, active)                                \
	TRACEMARK_TRACY_C_(TRACEMARK_TRACY_SITE_(TRACEMARK_TRACY_HERE_, name)) \
	TRACEMARK_TRACY_C_(TracyCZoneCtx zone =                                \
				   TRACEMARK_TRACY_BEGIN_(&TRACEMARK_TRACY_HERE_, depth, active))
#define TracyCZoneN(zone, name, active) TracyCZoneNS(zone, name, TRACEMARK_TRACY_DEPTH_, active)
#define TracyCZone(zone, active) TracyCZoneN(zone, TracyFunction, active)
#define TracyCZoneS(zone, depth, active) TracyCZoneNS(zone, TracyFunction, depth, active)
#define TracyCZoneC(zone, color, active) TracyCZone(zone, active)
#define TracyCZoneCS(zone, color, depth, active) TracyCZoneS(zone, depth, active)
#define TracyCZoneNC(zone, name, color, active) TracyCZoneN(zone, name, active)
#define TracyCZoneNCS(zone, name, color, depth, active) TracyCZoneNS(zone, name, depth, active)
#define TracyCZoneEnd(zone) TRACEMARK_TRACY_C_(tracemark_tracy_end_(zone))

#define TracyCZoneText(zone, text, size) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_TEXT_(zone, text, size))
#define TracyCZoneTextF(zone, ...) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_TEXTF_(zone, __VA_ARGS__))
#define TracyCZoneValue(zone, value) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_VALUE_(zone, value))
#define TracyCZoneName TracyCZoneText
#define TracyCZoneNameF TracyCZoneTextF

#define TracyCFrameMark TRACEMARK_TRACY_C_(TRACEMARK_FRAME())
#define TracyCFrameMarkNamed(name) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_FRAME_(name))
#define TracyCFrameMarkStart(name) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_FRAME_START_(name))
#define TracyCFrameMarkEnd(name) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_FRAME_END_(name))

#define TracyCPlot(name, value)                    \
	TRACEMARK_TRACY_C_(TRACEMARK_TRACY_NAMED_( \
		name, tracemark_counter_double(&tracemark_here, (double)(value))))
#define TracyCPlotI(name, value)                                                           \
	TRACEMARK_TRACY_C_(TRACEMARK_TRACY_NAMED_(name, tracemark_counter(&tracemark_here, \
									  (int64_t)(value))))
#define TracyCPlotF TracyCPlot

#define TracyCMessage(text, size) TRACEMARK_TRACY_MESSAGE_(text, size)
#define TracyCMessageC(text, size, color) TracyCMessage(text, size)
#define TracyCMessageS(text, size, depth) TracyCMessage(text, size)
#define TracyCMessageCS(text, size, color, depth) TracyCMessage(text, size)
#define TracyCMessageL(text) TRACEMARK_TRACY_STRING_(text)
#define TracyCMessageLC(text, color) TracyCMessageL(text)
#define TracyCMessageLS(text, depth) TracyCMessageL(text)
#define TracyCMessageLCS(text, color, depth) TracyCMessageL(text)
#define TracyCAppInfo(text, size) TRACEMARK_TRACY_C_(TracyCMessage(text, size))

#define TracyCAlloc(pointer, size) TRACEMARK_TRACY_ALLOC_(pointer, size, TRACEMARK_TRACY_DEPTH_)
#define TracyCAllocS(pointer, size, depth) TRACEMARK_TRACY_ALLOC_(pointer, size, depth)
#define TracyCAllocN(pointer, size, pool) TracyCAlloc(pointer, size)
#define TracyCAllocNS(pointer, size, depth, pool) TracyCAllocS(pointer, size, depth)
#define TracyCFree(pointer) TRACEMARK_TRACY_FREE_(pointer)
#define TracyCFreeS(pointer, depth) TracyCFree(pointer)
#define TracyCFreeN(pointer, pool) TracyCFree(pointer)
#define TracyCFreeNS(pointer, depth, pool) TracyCFree(pointer)
#define TracyCSecureAlloc TracyCAlloc
#define TracyCSecureAllocS TracyCAllocS
#define TracyCSecureAllocN TracyCAllocN
#define TracyCSecureAllocNS TracyCAllocNS
#define TracyCSecureFree TracyCFree
#define TracyCSecureFreeS TracyCFreeS
#define TracyCSecureFreeN TracyCFreeN
#define TracyCSecureFreeNS TracyCFreeNS

#define TracyCFiberEnter(name) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_FIBER_(name))
#define TracyCFiberLeave TRACEMARK_TRACY_C_(TRACEMARK_FIBER_LEAVE())

#define TracyCSetThreadName(name) TRACEMARK_TRACY_C_(tracemark_thread_name(name))
#define TracyCIsConnected TRACEMARK_TRACY_TEST_(tracemark_enabled())
#define TracyCIsStarted TRACEMARK_TRACY_ON_

/* These have no effect. For locks, there is "tracemark record --locks". */
#define TracyCZoneColor(zone, color) TRACEMARK_TRACY_C_((void)0)
#define TracyCFrameImage(...) TRACEMARK_TRACY_C_((void)0)
#define TracyCPlotConfig(...) TRACEMARK_TRACY_C_((void)0)
#define TracyCMemoryDiscard(pool) TRACEMARK_TRACY_C_((void)0)
#define TracyCLockAnnounce(lock) TRACEMARK_TRACY_C_((void)(lock))
#define TracyCLockTerminate TracyCLockAnnounce
#define TracyCLockBeforeLock TracyCLockAnnounce
#define TracyCLockAfterLock TracyCLockAnnounce
#define TracyCLockAfterUnlock TracyCLockAnnounce
#define TracyCLockMark TracyCLockAnnounce
#define TracyCLockAfterTryLock(lock, acquired) TracyCLockAnnounce(lock)
#define TracyCLockCustomName(lock, name, size) TracyCLockAnnounce(lock)

typedef const void *TracyCLockCtx;

#if !TRACEMARK_TRACY_ON_

typedef const void *TracyCZoneCtx;

#else

typedef struct tracemark_tracy_zone_ TracyCZoneCtx;

/* The functions that Tracy offers for zones that are named at run time. */

struct ___tracy_source_location_data {
	const char *name;
	const char *function;
	const char *file;
	uint32_t line;
	uint32_t color;
};

/* Returns a site on the heap, as a number; 0 while nobody records. */
TRACEMARK_INLINE uint64_t tracemark_tracy_new_site_(const char *function, const char *file,
						    uint32_t line, const char *name, size_t size)
{
	struct tracemark_dynamic_site *copy;
	struct tracemark_site where;

	if (!tracemark_enabled())
		return 0;
	where.name = NULL;
	where.function = function;
	where.file = file;
	where.line = line;
	copy = (struct tracemark_dynamic_site *)malloc(sizeof(*copy));
	return copy ? (uintptr_t)tracemark_name_site(copy, &where, name, size) : 0;
}

TRACEMARK_INLINE TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t location, int active)
{
	struct tracemark_site *site = (struct tracemark_site *)(uintptr_t)location;
	TracyCZoneCtx zone = tracemark_tracy_begin_(active ? site : NULL);

	zone.owned = site;
	return zone;
}

TRACEMARK_INLINE TracyCZoneCtx
___tracy_emit_zone_begin(const struct ___tracy_source_location_data *location, int active)
{
	const char *name = location->name ? location->name : location->function;

	return ___tracy_emit_zone_begin_alloc(
		tracemark_tracy_new_site_(location->function, location->file, location->line, name,
					  SIZE_MAX),
		active);
}

/* The file is left out, since its string may not last. Tracy 0.11 added a last argument, a colour. */
#define ___tracy_alloc_srcloc(line, file, file_size, function, ...) \
	tracemark_tracy_new_site_(NULL, NULL, 0, function, TRACEMARK_FIRST_(__VA_ARGS__, 0))
#define ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, name, ...) \
	tracemark_tracy_new_site_(NULL, NULL, 0, name, TRACEMARK_FIRST_(__VA_ARGS__, 0))
#define ___tracy_emit_zone_begin_callstack(location, depth, active) \
	___tracy_emit_zone_begin(location, active)
#define ___tracy_emit_zone_begin_alloc_callstack(location, depth, active) \
	___tracy_emit_zone_begin_alloc(location, active)
#define ___tracy_emit_zone_end tracemark_tracy_end_
#define ___tracy_emit_zone_text TRACEMARK_TRACY_TEXT_
#define ___tracy_emit_zone_name TRACEMARK_TRACY_TEXT_
#define ___tracy_emit_zone_value TRACEMARK_TRACY_VALUE_
#define ___tracy_emit_zone_color(zone, color) ((void)0)

#endif

#endif
