// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats aside first, so that an argument may be the old message. */
static printf_like(3, 0) void describe(struct error *err, int code, const char *format,
				       va_list args)
{
	struct error fresh = { .code = code };

	vsnprintf(fresh.message, sizeof(fresh.message), format, args);
	*err = fresh;
}

static void append_cause(struct error *err, const char *cause)
{
	size_t len = strlen(err->message);

	snprintf(err->message + len, sizeof(err->message) - len, ": %s", cause);
}

void error_describe(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	describe(err, code, format, args);
	va_end(args);
}

void error_describe_errno(struct error *err, const char *format, ...)
{
	int cause = errno ? errno : EIO;
	va_list args;

	va_start(args, format);
	describe(err, -cause, format, args);
	va_end(args);
	append_cause(err, strerror(cause));
}

int error_hint(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->hint, sizeof(err->hint), format, args);
	va_end(args);
	return error_code(err);
}

int error_prefix(struct error *err, const char *format, ...)
{
	struct error old = *err;
	va_list args;

	va_start(args, format);
	describe(err, old.code, format, args);
	va_end(args);
	append_cause(err, old.message);
	memcpy(err->hint, old.hint, sizeof(old.hint));
	return error_code(err);
}
