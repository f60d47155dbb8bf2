/* SPDX-License-Identifier: MIT */
/*
 * The functions behind the macros of Tracy's C API. This is a part of TracyC.h: include that.
 * Those whose last parameters differ between Tracy's releases take any.
 */
#ifndef TRACEMARK_TRACY_FUNCTIONS_H
#define TRACEMARK_TRACY_FUNCTIONS_H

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
	copy = (struct tracemark_dynamic_site *)__builtin_malloc(sizeof(*copy));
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

/* The file is left out, since its string may not last. */
TRACEMARK_INLINE uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_size,
						const char *function, size_t function_size, ...)
{
	TRACEMARK_TRACY_USE_(line, file, file_size);
	return tracemark_tracy_new_site_(NULL, NULL, 0, function, function_size);
}

TRACEMARK_INLINE uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file,
						     size_t file_size, const char *function,
						     size_t function_size, const char *name,
						     size_t name_size, ...)
{
	if (!name_size)
		return ___tracy_alloc_srcloc(line, file, file_size, function, function_size);
	return ___tracy_alloc_srcloc(line, file, file_size, name, name_size);
}

#define ___tracy_emit_zone_begin_callstack(location, depth, active) \
	((void)(depth), ___tracy_emit_zone_begin(location, active))
#define ___tracy_emit_zone_begin_alloc_callstack(location, depth, active) \
	((void)(depth), ___tracy_emit_zone_begin_alloc(location, active))
#define ___tracy_emit_zone_end tracemark_tracy_end_
#define ___tracy_emit_zone_text TRACEMARK_TRACY_TEXT_
#define ___tracy_emit_zone_name TRACEMARK_TRACY_NAME_
#define ___tracy_emit_zone_value TRACEMARK_TRACY_VALUE_

#define ___tracy_emit_frame_mark TRACEMARK_TRACY_FRAME_
#define ___tracy_emit_frame_mark_start TRACEMARK_TRACY_FRAME_START_
#define ___tracy_emit_frame_mark_end TRACEMARK_TRACY_FRAME_END_

#define ___tracy_emit_plot(name, value) \
	TRACEMARK_TRACY_NAMED_(name, tracemark_counter_double(&tracemark_here, (double)(value)))
#define ___tracy_emit_plot_float ___tracy_emit_plot
#define ___tracy_emit_plot_int(name, value) \
	TRACEMARK_TRACY_NAMED_(name, tracemark_counter(&tracemark_here, (int64_t)(value)))

#define ___tracy_emit_message(text, ...)                                                        \
	TRACEMARK_TRACY_WITH_(TRACEMARK_TRACY_MESSAGE_(text, TRACEMARK_FIRST_(__VA_ARGS__, 0)), \
			      __VA_ARGS__)
#define ___tracy_emit_messageC ___tracy_emit_message
#define ___tracy_emit_message_appinfo ___tracy_emit_message
#define ___tracy_emit_messageL(text, ...) \
	TRACEMARK_TRACY_WITH_(TRACEMARK_TRACY_STRING_(text), __VA_ARGS__)
#define ___tracy_emit_messageLC ___tracy_emit_messageL

#define ___tracy_emit_memory_alloc(pointer, ...) \
	TRACEMARK_TRACY_WITH_(                   \
		TRACEMARK_TRACY_ALLOC_(pointer, TRACEMARK_FIRST_(__VA_ARGS__, 0), 0), __VA_ARGS__)
#define ___tracy_emit_memory_alloc_named ___tracy_emit_memory_alloc
#define ___tracy_emit_memory_alloc_callstack(pointer, size, ...)                        \
	TRACEMARK_TRACY_WITH_(TRACEMARK_TRACY_ALLOC_(pointer, size,                     \
						     TRACEMARK_FIRST_(__VA_ARGS__, 0)), \
			      __VA_ARGS__)
#define ___tracy_emit_memory_alloc_callstack_named ___tracy_emit_memory_alloc_callstack
#define ___tracy_emit_memory_free(...) \
	TRACEMARK_TRACY_WITH_(TRACEMARK_TRACY_FREE_(TRACEMARK_FIRST_(__VA_ARGS__, 0)), __VA_ARGS__)
#define ___tracy_emit_memory_free_named ___tracy_emit_memory_free
#define ___tracy_emit_memory_free_callstack ___tracy_emit_memory_free
#define ___tracy_emit_memory_free_callstack_named ___tracy_emit_memory_free

#define ___tracy_fiber_enter TRACEMARK_TRACY_FIBER_
#define ___tracy_fiber_leave TRACEMARK_FIBER_LEAVE

#define ___tracy_connected() TracyCIsConnected
#define ___tracy_profiler_started() TracyCIsStarted

/* These have no effect. */
TRACEMARK_INLINE TracyCLockCtx
___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data *location)
{
	(void)location;
	return NULL;
}

TRACEMARK_INLINE int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock)
{
	(void)lock;
	return 0;
}

#define ___tracy_terminate_lockable_ctx TRACEMARK_TRACY_USE_
#define ___tracy_after_lock_lockable_ctx TRACEMARK_TRACY_USE_
#define ___tracy_after_try_lock_lockable_ctx TRACEMARK_TRACY_USE_
#define ___tracy_after_unlock_lockable_ctx TRACEMARK_TRACY_USE_
#define ___tracy_mark_lockable_ctx TRACEMARK_TRACY_USE_
#define ___tracy_custom_name_lockable_ctx TRACEMARK_TRACY_USE_
#define ___tracy_emit_zone_color TRACEMARK_TRACY_USE_
#define ___tracy_emit_frame_image TRACEMARK_TRACY_USE_
#define ___tracy_emit_plot_config TRACEMARK_TRACY_USE_
#define ___tracy_emit_memory_discard TRACEMARK_TRACY_USE_
#define ___tracy_emit_memory_discard_callstack TRACEMARK_TRACY_USE_
#define ___tracy_startup_profiler() TRACEMARK_TRACY_IGNORE_
#define ___tracy_shutdown_profiler() TRACEMARK_TRACY_IGNORE_

#endif
