// SPDX-License-Identifier: MIT
/* The records of allocations, for the macros and for the malloc hooks alike. */
#include "lib/instrument/instrument.h"

void tracemark_send_alloc(const struct tracemark_site *site, uint64_t heap, uintptr_t address,
			  uint64_t size, void *caller)
{
	uint64_t words[TRACEMARK_ALLOC_WORDS + TRACEMARK_STACK_DEPTH];
	size_t count = 0;

	words[count++] = address;
	words[count++] = heap;
	words[count++] = size;
	if (caller)
		count += tracemark_stack_capture(words + count, caller);
	tracemark_probe(TRACEMARK_EXT_ALLOC | TRACEMARK_EXT_ORDERED, site, words, count, NULL, 0);
}

void tracemark_send_free(const struct tracemark_site *site, uint64_t heap, uintptr_t address)
{
	const uint64_t words[] = { address, heap };

	tracemark_probe(TRACEMARK_EXT_FREE | TRACEMARK_EXT_ORDERED, site, words,
			TRACEMARK_COUNT_OF(words), NULL, 0);
}
