/* SPDX-License-Identifier: MIT */
/* The common macros of Tracy's C++ API. TracyC.h says how to build with them. */
#ifndef TRACEMARK_TRACY_TRACY_HPP
#define TRACEMARK_TRACY_TRACY_HPP

#include <string.h> /* programs count on it for strlen() */

#include "tracemark_impl.h"

#define ZoneNamedNS(zone, name, depth, active)                                \
	TRACEMARK_TRACY_(TRACEMARK_TRACY_SITE_(TRACEMARK_TRACY_HERE_, name);) \
	TRACEMARK_TRACY_(const tracemark_tracy_scope_ zone(                   \
		TRACEMARK_TRACY_BEGIN_(&TRACEMARK_TRACY_HERE_, depth, active)))
#define ZoneNamedN(zone, name, active) ZoneNamedNS(zone, name, TRACEMARK_TRACY_DEPTH_, active)
#define ZoneNamed(zone, active) ZoneNamedN(zone, TracyFunction, active)
#define ZoneNamedS(zone, depth, active) ZoneNamedNS(zone, TracyFunction, depth, active)
#define ZoneNamedC(zone, color, active) ZoneNamed(zone, active)
#define ZoneNamedCS(zone, color, depth, active) ZoneNamedS(zone, depth, active)
#define ZoneNamedNC(zone, name, color, active) ZoneNamedN(zone, name, active)
#define ZoneNamedNCS(zone, name, color, depth, active) ZoneNamedNS(zone, name, depth, active)

/* ZoneText() has to find the innermost zone, so all have one name and hide each other. */
/* clang-format off */
#define ZoneScopedNS(name, depth)						\
	TRACEMARK_TRACY_(_Pragma("GCC diagnostic push")				\
			 _Pragma("GCC diagnostic ignored \"-Wshadow\"")		\
			 ZoneNamedNS(___tracy_scoped_zone, name, depth, true);	\
			 _Pragma("GCC diagnostic pop"))
/* clang-format on */
#define ZoneScopedN(name) ZoneScopedNS(name, TRACEMARK_TRACY_DEPTH_)
#define ZoneScoped ZoneScopedN(TracyFunction)
#define ZoneScopedS(depth) ZoneScopedNS(TracyFunction, depth)
#define ZoneScopedC(color) ZoneScoped
#define ZoneScopedCS(color, depth) ZoneScopedS(depth)
#define ZoneScopedNC(name, color) ZoneScopedN(name)
#define ZoneScopedNCS(name, color, depth) ZoneScopedNS(name, depth)

#define ZoneTransientNS(zone, name, depth, active)                                                 \
	TRACEMARK_TRACY_(TRACEMARK_TRACY_SITE_(TRACEMARK_TRACY_HERE_, "");)                        \
	TRACEMARK_TRACY_(tracemark_dynamic_site zone##_site_;)                                     \
	TRACEMARK_TRACY_(const tracemark_tracy_scope_ zone(TRACEMARK_TRACY_BEGIN_(                 \
		tracemark_name_site(&zone##_site_, &TRACEMARK_TRACY_HERE_, name, SIZE_MAX), depth, \
		active)))
#define ZoneTransientN(zone, name, active) \
	ZoneTransientNS(zone, name, TRACEMARK_TRACY_DEPTH_, active)
#define ZoneTransientNC(zone, name, color, active) ZoneTransientN(zone, name, active)
#define ZoneTransient ZoneNamed
#define ZoneTransientS ZoneNamedS

#define ZoneTextV(zone, text, size) TRACEMARK_TRACY_TEXT_(zone, text, size)
#define ZoneTextVF(zone, ...) TRACEMARK_TRACY_TEXTF_(zone, __VA_ARGS__)
#define ZoneValueV(zone, value) TRACEMARK_TRACY_VALUE_(zone, value)
#define ZoneIsActiveV(zone) (TRACEMARK_TRACY_TEST_((zone).active) != 0)
#define ZoneText(text, size) ZoneTextV(___tracy_scoped_zone, text, size)
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneValue(value) ZoneValueV(___tracy_scoped_zone, value)
#define ZoneIsActive ZoneIsActiveV(___tracy_scoped_zone)
#define ZoneNameV(zone, text, size) TRACEMARK_TRACY_NAME_(zone, text, size)
#define ZoneNameVF(zone, ...) TRACEMARK_TRACY_NAMEF_(zone, __VA_ARGS__)
#define ZoneName(text, size) ZoneNameV(___tracy_scoped_zone, text, size)
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)

#define FrameMark TRACEMARK_TRACY_(TRACEMARK_FRAME())
#define FrameMarkNamed(name) TRACEMARK_TRACY_FRAME_(name)
#define FrameMarkStart(name) TRACEMARK_TRACY_FRAME_START_(name)
#define FrameMarkEnd(name) TRACEMARK_TRACY_FRAME_END_(name)

#define TracyPlot(name, value) \
	TRACEMARK_TRACY_NAMED_(name, tracemark_tracy_plot_(&tracemark_here, value))

#define TracyMessage(text, size) TRACEMARK_TRACY_MESSAGE_(text, size)
#define TracyMessageC(text, size, color) TracyMessage(text, size)
#define TracyMessageS(text, size, depth) TracyMessage(text, size)
#define TracyMessageCS(text, size, color, depth) TracyMessage(text, size)
#define TracyMessageL(text) TRACEMARK_TRACY_STRING_(text)
#define TracyMessageLC(text, color) TracyMessageL(text)
#define TracyMessageLS(text, depth) TracyMessageL(text)
#define TracyMessageLCS(text, color, depth) TracyMessageL(text)
#define TracyAppInfo TracyMessage

#define TracyAlloc(pointer, size) TRACEMARK_TRACY_ALLOC_(pointer, size, TRACEMARK_TRACY_DEPTH_)
#define TracyAllocS(pointer, size, depth) TRACEMARK_TRACY_ALLOC_(pointer, size, depth)
#define TracyAllocN(pointer, size, pool) TRACEMARK_TRACY_WITH_(TracyAlloc(pointer, size), pool)
#define TracyAllocNS(pointer, size, depth, pool) \
	TRACEMARK_TRACY_WITH_(TracyAllocS(pointer, size, depth), pool)
#define TracyFree(pointer) TRACEMARK_TRACY_FREE_(pointer)
#define TracyFreeS(pointer, depth) TracyFree(pointer)
#define TracyFreeN(pointer, pool) TRACEMARK_TRACY_WITH_(TracyFree(pointer), pool)
#define TracyFreeNS(pointer, depth, pool) TRACEMARK_TRACY_WITH_(TracyFree(pointer), pool)
#define TracySecureAlloc TracyAlloc
#define TracySecureAllocS TracyAllocS
#define TracySecureAllocN TracyAllocN
#define TracySecureAllocNS TracyAllocNS
#define TracySecureFree TracyFree
#define TracySecureFreeS TracyFreeS
#define TracySecureFreeN TracyFreeN
#define TracySecureFreeNS TracyFreeNS

#define TracyFiberEnter(name) TRACEMARK_TRACY_FIBER_(name)
#define TracyFiberEnterHint(name, group) TracyFiberEnter(name)
#define TracyFiberLeave TRACEMARK_TRACY_(TRACEMARK_FIBER_LEAVE())

#define TracyIsConnected (TRACEMARK_TRACY_TEST_(tracemark_enabled()) != 0)
#define TracyIsStarted (TRACEMARK_TRACY_ON_ != 0)

/* A lock is a plain one, which "tracemark record --locks" sees. */
#define TracyLockable(type, lock) type lock
#define TracyLockableN(type, lock, name) type lock
#define TracySharedLockable TracyLockable
#define TracySharedLockableN TracyLockableN
#define LockableBase(type) type
#define SharedLockableBase LockableBase
#define LockMark(lock) (void)(lock)

/* These have no effect. */
#define TracyNoop TRACEMARK_TRACY_IGNORE_
#define ZoneColor(...) TRACEMARK_TRACY_IGNORE_
#define ZoneColorV(...) TRACEMARK_TRACY_IGNORE_
#define FrameImage(...) TRACEMARK_TRACY_IGNORE_
#define LockableName(...) TRACEMARK_TRACY_IGNORE_
#define TracyPlotConfig(...) TRACEMARK_TRACY_IGNORE_
#define TracyMemoryDiscard(...) TRACEMARK_TRACY_IGNORE_
#define TracyMemoryDiscardS(...) TRACEMARK_TRACY_IGNORE_
#define TracySecureMemoryDiscard(...) TRACEMARK_TRACY_IGNORE_
#define TracySecureMemoryDiscardS(...) TRACEMARK_TRACY_IGNORE_
#define TracySourceCallbackRegister(...) TRACEMARK_TRACY_IGNORE_
#define TracySetProgramName(...) TRACEMARK_TRACY_IGNORE_
#define TracyParameterRegister(...) TRACEMARK_TRACY_IGNORE_
#define TracyParameterSetup(...) TRACEMARK_TRACY_IGNORE_

#if TRACEMARK_TRACY_ON_

struct tracemark_tracy_scope_ : ___tracy_c_zone_context {
	explicit tracemark_tracy_scope_(const ___tracy_c_zone_context &zone)
	    : ___tracy_c_zone_context(zone)
	{
	}
	tracemark_tracy_scope_(const tracemark_tracy_scope_ &) = delete;
	~tracemark_tracy_scope_()
	{
		if (token)
			tracemark_leave(site, token);
	}
};

TRACEMARK_INLINE void tracemark_tracy_plot_(const tracemark_site *site, int64_t value)
{
	tracemark_counter(site, value);
}

TRACEMARK_INLINE void tracemark_tracy_plot_(const tracemark_site *site, double value)
{
	tracemark_counter_double(site, value);
}

#endif

namespace tracy
{
static inline void SetThreadName(const char *name)
{
	(void)name;
	TRACEMARK_TRACY_(tracemark_thread_name(name));
}
} // namespace tracy

#endif
