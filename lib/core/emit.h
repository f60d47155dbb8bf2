/* SPDX-License-Identifier: MIT */
/*
 * How the library's other files, and the libraries built on it, emit extension records.
 *
 * Test tracemark_enabled() first. Everything here keeps errno, uses no heap
 * memory and no lock, and may be called from a signal handler, from inside
 * malloc(), before constructors and after a thread's destructors. The gate is
 * open until the library has started, which the first extension record or
 * tracemark_is_enabled() makes it do.
 *
 * A process may hold two copies of the core, one linked statically and one
 * loaded for a preloaded library. Each reaches the recorder by itself, and
 * their records meet again on the timeline.
 */
#ifndef TRACEMARK_LIB_CORE_EMIT_H
#define TRACEMARK_LIB_CORE_EMIT_H

#include <tracemark.h>

#include "lib/protocol/ext_record.h"

#define TRACEMARK_TEXT_MAX 1024

/*
 * Add this to a kind for a timestamp that is taken after every earlier
 * instruction and before every later one, at about twice the price. Extension records are
 * then in order across threads: emit an acquisition after it, a release before.
 */
#define TRACEMARK_EXT_ORDERED 0x100u

/*
 * Add this to the kind of an extension record that begins or ends a block, so that its
 * costs are counted.
 */
#define TRACEMARK_EXT_EDGE 0x200u

/*
 * site and text may be NULL. The words always arrive whole; the text is truncated to
 * TRACEMARK_TEXT_MAX, and on trace_marker to the room that is left in the line.
 * Returns false if the extension record was dropped.
 */
TRACEMARK_API bool tracemark_probe(unsigned int kind, const struct tracemark_site *site,
				   const uint64_t *words, size_t count, const char *text,
				   size_t length);

/* An extension record of one word and nothing else, at the cost of one edge of a block. */
TRACEMARK_API bool tracemark_probe_word(unsigned int kind, uint64_t word);

/* 0 while idle; otherwise a number that changes when another recorder attaches. */
static inline uint32_t tracemark_recording(void)
{
	return __atomic_load_n(__atomic_load_n(&tracemark_gate, __ATOMIC_RELAXED),
			       __ATOMIC_RELAXED);
}

/*
 * The cost counters. The core calls the first when it has reached the recorder
 * that launched the program, which may be inside malloc(). If that returns
 * true, the others enclose the writing of each block's begin and end.
 */
bool tracemark_costs_init(void);
void tracemark_costs_before(void);
void tracemark_costs_after(void);
void tracemark_costs_forked(void); /* in a child that has run no fork handlers */
void tracemark_costs_release(void); /* when the library is unloaded */

#endif
