/* SPDX-License-Identifier: MIT */
/* Which files a process of the recorder keeps open, and how many it may. */
#ifndef RECORD_PROCESS_DESCRIPTORS_H
#define RECORD_PROCESS_DESCRIPTORS_H

#include <stddef.h>

/* Sorts kept, which may have repeats and -1. */
void descriptors_keep_only(int *kept, size_t count);

/* As far as the hard limit allows. */
void descriptors_raise_limit(void);

#endif
