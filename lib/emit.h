/* SPDX-License-Identifier: MIT */
/*
 * How the library's other files, and the libraries built on it, emit probes.
 *
 * Test tracemark_enabled() first. Everything here keeps errno, uses no heap
 * memory and no lock, and may be called from a signal handler, from inside
 * malloc(), before constructors and after a thread's destructors.
 *
 * A process may hold two copies of the core, one linked statically and one
 * loaded for a preloaded library. Each reaches the recorder by itself, and
 * their records meet again on the timeline.
 */
#ifndef TRACEMARK_LIB_EMIT_H
#define TRACEMARK_LIB_EMIT_H

#include <tracemark.h>

#include "probe.h"

#define TRACEMARK_PROBE_WORDS_MAX 72
#define TRACEMARK_TEXT_MAX 1024

/*
 * Add this to a kind for a timestamp that is taken after every earlier
 * instruction and before every later one, at about twice the price. Probes are
 * then in order across threads: emit an acquisition after it, a release before.
 */
#define TRACEMARK_PROBE_ORDERED 0x100u

/*
 * site and text may be NULL. The words always arrive whole; the text is cut at
 * TRACEMARK_TEXT_MAX, and on trace_marker to the room that is left in the line.
 */
TRACEMARK_API void tracemark_probe(unsigned int kind, const struct tracemark_site *site,
				   const uint64_t *words, size_t count, const char *text,
				   size_t length);

/* A probe of two words and nothing else, at the cost of one edge of a block. */
TRACEMARK_API void tracemark_probe_pair(unsigned int kind, uint64_t first, uint64_t second);

/* Called on the block's thread just before its begin or its end is written. It may emit probes. */
typedef void tracemark_edge_hook(const struct tracemark_site *site, bool is_begin);

/*
 * Returns the hook that counts costs if the environment asks for them, or else
 * NULL. The core calls this once, when it has reached the recorder that
 * launched the program, which may be inside malloc(); it must emit nothing.
 */
tracemark_edge_hook *tracemark_costs_hook(void);

#endif
