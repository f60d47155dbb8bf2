/* SPDX-License-Identifier: MIT */
/* For the libraries that "tracemark record" preloads to stand in for functions of libc. */
#ifndef TRACEMARK_LIB_PRELOAD_HOOK_H
#define TRACEMARK_LIB_PRELOAD_HOOK_H

#include <dlfcn.h>

#include "lib/instrument/instrument.h"

#define HOOK __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

/*
 * A hook keeps the functions that it stands in for in a structure named real,
 * and fills all of it in find_real(): at the first call, or in its constructor
 * if that comes sooner. Any later, dlsym() could deadlock or spoil a dlerror().
 */
#define REAL_MEMBER(function) typeof(function) *function;
#define REAL_FIND(function) real.function = dlsym(RTLD_NEXT, #function);
#define REAL(function) (unlikely(!real.function) ? find_real() : (void)0, real.function)

#endif
