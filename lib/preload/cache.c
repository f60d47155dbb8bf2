// SPDX-License-Identifier: MIT
/* For --cache=sim: keeps the child of any program, marked or not, from repeating its parent's costs. */
#include <pthread.h>
#include <stddef.h>

#include "lib/costs/valgrind.h"

/*
 * Every simulated program loads this, whatever its C library, so it must need no symbol. glibc has
 * the first of these, and pthread_atfork() only as a static wrapper of it. musl has the second.
 */
__attribute__((weak)) int register_atfork(void (*prepare)(void), void (*parent)(void),
					  void (*child)(void),
					  void *dso) __asm__("__register_atfork");
#pragma weak pthread_atfork

__attribute__((constructor)) static void watch_forks(void)
{
	if (register_atfork)
		register_atfork(NULL, NULL, callgrind_forget_inherited, NULL);
	else if (pthread_atfork)
		pthread_atfork(NULL, NULL, callgrind_forget_inherited);
}
