/* SPDX-License-Identifier: MIT */
/*
 * For code that was written for gpuvis_trace_utils.h: include this in its place
 * and link with -ltracemark. GPUVIS_TRACE_IMPLEMENTATION is not needed, and does
 * no harm. GPUVIS_TRACE_UTILS_DISABLE and TRACEMARK_DISABLE each compile it away.
 */
#ifndef TRACEMARK_GPUVIS_H
#define TRACEMARK_GPUVIS_H

#include <stdarg.h>

#include <tracemark.h>

/* Programs put this on their own wrappers of gpuvis_trace_vprintf(). */
#ifndef GPUVIS_ATTR_PRINTF
#define GPUVIS_ATTR_PRINTF(string, first) TRACEMARK_PRINTF(string, first)
#endif

#if !defined(GPUVIS_TRACE_UTILS_DISABLE) && !defined(TRACEMARK_DISABLE)

/* Unlike TRACEMARK_BLOCK(), these take any string that lasts to the end of the scope. */
#define GPUVIS_TRACE_BLOCK(name) TRACEMARK_GPUVIS_SCOPE_(__COUNTER__, tracemark_gpuvis_begin, name)
#define GPUVIS_TRACE_BLOCKF(...) \
	TRACEMARK_GPUVIS_SCOPE_(__COUNTER__, tracemark_gpuvis_beginf, __VA_ARGS__)

/* Calls that are less than 3 ms apart become one span. As in gpuvis, the semicolon is optional. */
#define GPUVIS_COUNT_HOT_FUNC_CALLS()                  \
	if (tracemark_enabled()) {                     \
		tracemark_gpuvis_count_call(__func__); \
	}

#define TRACEMARK_GPUVIS_SEND_(form, ctx, duration_ms, format, args) \
	tracemark_gpuvis_send(form, ctx, duration_ms, format, args)
#define TRACEMARK_GPUVIS_FLUSH_() tracemark_gpuvis_flush()

#ifdef __cplusplus
extern "C" {
#endif

enum tracemark_gpuvis_form {
	TRACEMARK_GPUVIS_PLAIN = 0,
	TRACEMARK_GPUVIS_DURATION = 1,
	TRACEMARK_GPUVIS_BEGIN_CTX = 2,
	TRACEMARK_GPUVIS_END_CTX = 3
};

struct tracemark_gpuvis_block {
	struct tracemark_site site;
	uint64_t token;
};

/* The functions behind this header. A block takes its site from where, and its name from the string. */
TRACEMARK_API struct tracemark_gpuvis_block tracemark_gpuvis_begin(
	const struct tracemark_site *where, const char *name);
TRACEMARK_API struct tracemark_gpuvis_block tracemark_gpuvis_beginf(
	const struct tracemark_site *where, const char *format, ...) TRACEMARK_PRINTF(2, 3);
TRACEMARK_API int tracemark_gpuvis_send(enum tracemark_gpuvis_form form, unsigned int ctx,
					float duration_ms, const char *format, va_list args)
	TRACEMARK_PRINTF(4, 0);
TRACEMARK_API void tracemark_gpuvis_count_call(const char *function);
TRACEMARK_API void tracemark_gpuvis_flush(void);

#ifdef __cplusplus
}
#endif

TRACEMARK_INLINE void tracemark_gpuvis_leave_(const struct tracemark_gpuvis_block *block)
{
	if (block->token)
		tracemark_leave(&block->site, block->token);
}

#define TRACEMARK_GPUVIS_SCOPE_(n, begin, ...) TRACEMARK_GPUVIS_OPEN_(n, begin, __VA_ARGS__)
#define TRACEMARK_GPUVIS_OPEN_(n, begin, ...)                             \
	TRACEMARK_SITE_(tracemark_site_##n, "");                          \
	__attribute__((__cleanup__(tracemark_gpuvis_leave_), __unused__)) \
	const struct tracemark_gpuvis_block tracemark_block_##n =         \
		begin(&tracemark_site_##n, __VA_ARGS__)

#else

#define GPUVIS_TRACE_BLOCK(name) TRACEMARK_UNUSED_SCOPE_(__COUNTER__, name)
#define GPUVIS_TRACE_BLOCKF(...) \
	TRACEMARK_UNUSED_SCOPE_(__COUNTER__, gpuvis_trace_printf(__VA_ARGS__))
#define GPUVIS_COUNT_HOT_FUNC_CALLS()

#define TRACEMARK_GPUVIS_SEND_(form, ctx, duration_ms, format, args) \
	((void)(ctx), (void)(duration_ms), (void)(format), (void)(args), 0)
#define TRACEMARK_GPUVIS_FLUSH_() ((void)0)

#endif

/* There is nothing to open, so this cannot fail. */
TRACEMARK_INLINE int gpuvis_trace_init(void)
{
	return 0;
}

/* Sends the calling thread's counts of hot calls; a thread that exits sends its own. */
TRACEMARK_INLINE void gpuvis_trace_shutdown(void)
{
	TRACEMARK_GPUVIS_FLUSH_();
}

/* The text may hold gpuvis's tokens. These return its length, or 0 while nobody records. */
TRACEMARK_INLINE TRACEMARK_PRINTF(1, 0) int gpuvis_trace_vprintf(const char *format, va_list args)
{
	return TRACEMARK_GPUVIS_SEND_(TRACEMARK_GPUVIS_PLAIN, 0, 0, format, args);
}

/* A span that starts now; or, if the duration is negative, ends now. */
TRACEMARK_INLINE TRACEMARK_PRINTF(2, 0) int gpuvis_trace_duration_vprintf(float duration_ms,
									  const char *format,
									  va_list args)
{
	return TRACEMARK_GPUVIS_SEND_(TRACEMARK_GPUVIS_DURATION, 0, duration_ms, format, args);
}

TRACEMARK_INLINE TRACEMARK_PRINTF(2, 0) int gpuvis_trace_begin_ctx_vprintf(unsigned int ctx,
									   const char *format,
									   va_list args)
{
	return TRACEMARK_GPUVIS_SEND_(TRACEMARK_GPUVIS_BEGIN_CTX, ctx, 0, format, args);
}

TRACEMARK_INLINE TRACEMARK_PRINTF(2, 0) int gpuvis_trace_end_ctx_vprintf(unsigned int ctx,
									 const char *format,
									 va_list args)
{
	return TRACEMARK_GPUVIS_SEND_(TRACEMARK_GPUVIS_END_CTX, ctx, 0, format, args);
}

/* The body of a function that passes what follows its format to call, as args. */
#define TRACEMARK_GPUVIS_FORWARD_(call) \
	va_list args;                   \
	int length;                     \
	va_start(args, format);         \
	length = call;                  \
	va_end(args);                   \
	return length

TRACEMARK_INLINE TRACEMARK_PRINTF(1, 2) int gpuvis_trace_printf(const char *format, ...)
{
	TRACEMARK_GPUVIS_FORWARD_(gpuvis_trace_vprintf(format, args));
}

TRACEMARK_INLINE TRACEMARK_PRINTF(2, 3) int gpuvis_trace_duration_printf(float duration_ms,
									 const char *format, ...)
{
	TRACEMARK_GPUVIS_FORWARD_(gpuvis_trace_duration_vprintf(duration_ms, format, args));
}

TRACEMARK_INLINE TRACEMARK_PRINTF(2, 3) int gpuvis_trace_begin_ctx_printf(unsigned int ctx,
									  const char *format, ...)
{
	TRACEMARK_GPUVIS_FORWARD_(gpuvis_trace_begin_ctx_vprintf(ctx, format, args));
}

TRACEMARK_INLINE TRACEMARK_PRINTF(2, 3) int gpuvis_trace_end_ctx_printf(unsigned int ctx,
									const char *format, ...)
{
	TRACEMARK_GPUVIS_FORWARD_(gpuvis_trace_end_ctx_vprintf(ctx, format, args));
}

#endif
