// SPDX-License-Identifier: MIT
/* Unwind rules, as a helper might send them once a damaged file has taken it over. */
#include "symbols/unwind_place.h"

#include "support/fuzz.h"

#define STACK_START 0x1000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct stack_copy stack = { STACK_START, { (const char *)data, size } };
	struct unwind_place place = unwind_place_of(cursor_of(data, size));
	struct registers registers = { 0 };

	for (u32 i = 0; i < REGISTER_COUNT; i++)
		register_set(&registers, i, STACK_START);
	if (place.row)
		cfi_step(place.row, &stack, &registers);
	free(place.row);
	return 0;
}
