// SPDX-License-Identifier: MIT
/* A whole input, in the format that $FUZZ_FORMAT names, or else in any. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	fuzz_capture(getenv("FUZZ_FORMAT"), (struct text){ (const char *)data, size });
	return 0;
}
