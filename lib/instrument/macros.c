// SPDX-License-Identifier: MIT
/* The functions behind the memory, lock and stack macros. */
#include "lib/instrument/instrument.h"

/* Inlined by link-time optimisation, these would take their caller's caller for their own. */
__attribute__((noinline)) void tracemark_alloc(const struct tracemark_site *site, uintptr_t address,
					       size_t size, bool with_stack)
{
	if (!address || !tracemark_is_enabled())
		return;
	with_stack = with_stack || tracemark_stacks_wanted();
	tracemark_send_alloc(site, TRACEMARK_HEAP_CUSTOM, address, size,
			     with_stack ? __builtin_return_address(0) : NULL);
}

__attribute__((noinline)) void tracemark_stack(const struct tracemark_site *site)
{
	uint64_t locations[TRACEMARK_STACK_DEPTH];
	size_t depth;

	if (!tracemark_is_enabled())
		return;
	depth = tracemark_stack_capture(locations, __builtin_return_address(0));
	tracemark_probe(TRACEMARK_EXT_STACK, site, locations, depth, NULL, 0);
}

void tracemark_free(const struct tracemark_site *site, uintptr_t address)
{
	if (address && tracemark_enabled())
		tracemark_send_free(site, TRACEMARK_HEAP_CUSTOM, address);
}

void tracemark_lock(const struct tracemark_site *site, uintptr_t address, enum tracemark_lock_op op)
{
	const uint64_t words[] = { address, op };

	if (tracemark_enabled())
		tracemark_probe(TRACEMARK_EXT_LOCK | TRACEMARK_EXT_ORDERED, site, words,
				TRACEMARK_COUNT_OF(words), NULL, 0);
}
