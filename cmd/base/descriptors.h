/* SPDX-License-Identifier: MIT */
/* Which files a process keeps open, and how many it may. */
#ifndef BASE_DESCRIPTORS_H
#define BASE_DESCRIPTORS_H

#include <stddef.h>

/* Sorts kept, which may have repeats and -1. */
void descriptors_keep_only(int *kept, size_t count);

/* As far as the hard limit allows. */
void descriptors_raise_limit(void);

#endif
