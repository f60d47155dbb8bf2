/* SPDX-License-Identifier: MIT */
/* A plug-in's own copy of the library gives everything back at dlclose(), and nothing at exit. */
#ifndef TRACEMARK_LIB_CORE_UNLOAD_H
#define TRACEMARK_LIB_CORE_UNLOAD_H

#pragma GCC visibility push(hidden)

/* For the constructor. */
void tracemark_watch_for_unload(void);

#pragma GCC visibility pop

#endif
