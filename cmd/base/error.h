/* SPDX-License-Identifier: MIT */
/* Lower layers describe a failure; the command prints it, once. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>

#include "base/types.h"

/* The code of an error that lies in the options, not in the input. */
#define ERROR_MISUSE (-EDOM)

struct error {
	int code; /* -errno */
	char message[1024]; /* the thing and the reason */
	char hint[512]; /* the next step, or empty */
};

void error_describe(struct error *err, int code, const char *format, ...) printf_like(3, 4);
void error_describe_errno(struct error *err, const char *format, ...) printf_like(2, 3);

static inline int error_code(const struct error *err)
{
	return err->code < 0 ? err->code : -EIO;
}

/* Both evaluate to the negative code. error_errno() appends strerror(errno). */
#define error_set(err, code, ...) (error_describe(err, code, __VA_ARGS__), error_code(err))
#define error_errno(err, ...) (error_describe_errno(err, __VA_ARGS__), error_code(err))

/* These add to an error that is already set, and return its code. */
int error_hint(struct error *err, const char *format, ...) printf_like(2, 3);
int error_prefix(struct error *err, const char *format, ...) printf_like(2, 3);

#endif
