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
#define TracyCZoneName(zone, text, size) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_NAME_(zone, text, size))
#define TracyCZoneNameF(zone, ...) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_NAMEF_(zone, __VA_ARGS__))

#define TracyCFrameMark TRACEMARK_TRACY_C_(TRACEMARK_FRAME())
#define TracyCFrameMarkNamed(name) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_FRAME_(name))
#define TracyCFrameMarkStart(name) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_FRAME_START_(name))
#define TracyCFrameMarkEnd(name) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_FRAME_END_(name))

#define TracyCPlot(name, value) TRACEMARK_TRACY_C_(___tracy_emit_plot(name, value))
#define TracyCPlotI(name, value) TRACEMARK_TRACY_C_(___tracy_emit_plot_int(name, value))
#define TracyCPlotF TracyCPlot

#define TracyCMessage(text, size) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_MESSAGE_(text, size))
#define TracyCMessageC(text, size, color) TracyCMessage(text, size)
#define TracyCMessageS(text, size, depth) TracyCMessage(text, size)
#define TracyCMessageCS(text, size, color, depth) TracyCMessage(text, size)
#define TracyCMessageL(text) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_STRING_(text))
#define TracyCMessageLC(text, color) TracyCMessageL(text)
#define TracyCMessageLS(text, depth) TracyCMessageL(text)
#define TracyCMessageLCS(text, color, depth) TracyCMessageL(text)
#define TracyCAppInfo TracyCMessage

#define TracyCAlloc(pointer, size) TRACEMARK_TRACY_ALLOC_(pointer, size, TRACEMARK_TRACY_DEPTH_)
#define TracyCAllocS(pointer, size, depth) TRACEMARK_TRACY_ALLOC_(pointer, size, depth)
#define TracyCAllocN(pointer, size, pool) TRACEMARK_TRACY_WITH_(TracyCAlloc(pointer, size), pool)
#define TracyCAllocNS(pointer, size, depth, pool) \
	TRACEMARK_TRACY_WITH_(TracyCAllocS(pointer, size, depth), pool)
#define TracyCFree(pointer) TRACEMARK_TRACY_FREE_(pointer)
#define TracyCFreeS(pointer, depth) TracyCFree(pointer)
#define TracyCFreeN(pointer, pool) TRACEMARK_TRACY_WITH_(TracyCFree(pointer), pool)
#define TracyCFreeNS(pointer, depth, pool) TRACEMARK_TRACY_WITH_(TracyCFree(pointer), pool)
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
#define TRACEMARK_TRACY_C_IGNORE_(...) TRACEMARK_TRACY_C_(TRACEMARK_TRACY_USE_(__VA_ARGS__))
#define TracyCZoneColor(zone, color) TRACEMARK_TRACY_C_IGNORE_(color)
#define TracyCFrameImage TRACEMARK_TRACY_C_IGNORE_
#define TracyCPlotConfig TRACEMARK_TRACY_C_IGNORE_
#define TracyCMemoryDiscard TRACEMARK_TRACY_C_IGNORE_
#define TracyCMemoryDiscardS TRACEMARK_TRACY_C_IGNORE_
#define TracyCSecureMemoryDiscard TRACEMARK_TRACY_C_IGNORE_
#define TracyCSecureMemoryDiscardS TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockTerminate TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockBeforeLock TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockAfterLock TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockAfterTryLock TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockAfterUnlock TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockMark TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockCustomName TRACEMARK_TRACY_C_IGNORE_
#define TracyCLockAnnounce(lock) TRACEMARK_TRACY_C_((lock) = NULL)
#define TracyCBeginSamplingProfiling() 0
#define TracyCEndSamplingProfiling() TRACEMARK_TRACY_IGNORE_

typedef struct __tracy_lockable_context_data *TracyCLockCtx;

enum TracyPlotFormatEnum {
	TracyPlotFormatNumber,
	TracyPlotFormatMemory,
	TracyPlotFormatPercentage,
	TracyPlotFormatWatt
};

#if TRACEMARK_TRACY_ON_
typedef struct ___tracy_c_zone_context TracyCZoneCtx;
#include "tracemark_functions.h"
#else
typedef const void *TracyCZoneCtx;
#endif

/* Tracy has this one even without TRACY_ENABLE. */
#define ___tracy_set_thread_name(name) TRACEMARK_TRACY_(tracemark_thread_name(name))

#endif
