/* SPDX-License-Identifier: MIT */
/*
 * Memory that the kernel zeroes in the child of any fork. _Fork() and clone() run no handler, and
 * a marker has no time to ask for the process's id. So all that lets a marker take the quick way
 * is kept here, and the child's first marker takes the slow one.
 */
#ifndef TRACEMARK_LIB_CORE_WIPED_H
#define TRACEMARK_LIB_CORE_WIPED_H

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#define PAGE_BYTES_MAX 4096
#else
#define PAGE_BYTES_MAX 65536
#endif

/* The first and the last member of a static structure, so that the rest lies in whole pages. */
#define PAGE_PADDING(name) __attribute__((aligned(64))) char name[PAGE_BYTES_MAX]

/* Applies the advice to the whole pages of such a structure. */
static inline int advise_padded(void *padded, size_t size, int advice)
{
	size_t page = (size_t)getpagesize(), head = -(uintptr_t)padded % page;

	return madvise((char *)padded + head, (size - head) / page * page, advice);
}

#endif
