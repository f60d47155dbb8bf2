/* SPDX-License-Identifier: MIT */
/*
 * Allocation that does not fail. A size taken from a file must be checked
 * against its limit before it gets here.
 */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H

#include "base/types.h"

/* Called when memory runs out, and must not return. The default aborts. */
extern void (*alloc_failed)(void);

void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *string) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *format, ...) printf_like(1, 2) __attribute__((returns_nonnull));

/* A copy of size bytes with a NUL after them. */
void *xmemdup(const void *data, size_t size) __attribute__((malloc, returns_nonnull));

#define xnew(type) ((type *)xcalloc(1, sizeof(type)))

#endif
