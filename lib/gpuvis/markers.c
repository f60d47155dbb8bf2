// SPDX-License-Identifier: MIT
/* The blocks and markers of <tracemark/gpuvis.h>. */
#include <stdio.h>

#include <tracemark/gpuvis.h>

#include "lib/instrument/instrument.h"

#define TOKEN_BYTES sizeof(" (lduration=-9223372036854775808)")
/* Leaves room for the token and our own prefix in a line of trace_marker. */
#define LABEL_BYTES 768
#define DURATION_MS_MAX 1e12f

struct tracemark_gpuvis_block tracemark_gpuvis_begin(const struct tracemark_site *where,
						     const char *name)
{
	struct tracemark_gpuvis_block block = { *where, 0 };

	block.site.name = name;
	if (name && tracemark_enabled())
		block.token = tracemark_begin(&block.site);
	return block;
}

struct tracemark_gpuvis_block tracemark_gpuvis_beginf(const struct tracemark_site *where,
						      const char *format, ...)
{
	struct tracemark_gpuvis_block block = { *where, 0 };
	char text[TRACEMARK_TEXT_MAX];
	size_t length;
	va_list args;

	if (!tracemark_enabled())
		return block;
	va_start(args, format);
	length = tracemark_format_text(text, sizeof(text), format, args);
	va_end(args);
	block.site.name = format;
	block.token = tracemark_begin_text(&block.site, text, length);
	return block;
}

/* A duration goes as whole nanoseconds, since the locale would have a say in a fraction. */
static int put_token(char *to, enum tracemark_gpuvis_form form, unsigned int ctx, float duration_ms)
{
	switch (form) {
	case TRACEMARK_GPUVIS_DURATION:
		if (!(duration_ms > -DURATION_MS_MAX && duration_ms < DURATION_MS_MAX))
			return 0;
		return snprintf(to, TOKEN_BYTES, " (lduration=%lld)",
				(long long)(duration_ms * 1e6 + (duration_ms < 0 ? -0.5 : 0.5)));
	case TRACEMARK_GPUVIS_BEGIN_CTX:
		return snprintf(to, TOKEN_BYTES, " (begin_ctx=%u)", ctx);
	case TRACEMARK_GPUVIS_END_CTX:
		return snprintf(to, TOKEN_BYTES, " (end_ctx=%u)", ctx);
	default:
		return 0;
	}
}

int tracemark_gpuvis_send(enum tracemark_gpuvis_form form, unsigned int ctx, float duration_ms,
			  const char *format, va_list args)
{
	char text[LABEL_BYTES + TOKEN_BYTES];
	size_t length;

	if (!tracemark_enabled())
		return 0;
	length = tracemark_format_text(text, LABEL_BYTES, format, args);
	if (length && text[length - 1] == '\n')
		length--;
	length += (size_t)put_token(text + length, form, ctx, duration_ms);
	return tracemark_probe(TRACEMARK_EXT_GPUVIS, NULL, NULL, 0, text, length) ? (int)length : 0;
}
