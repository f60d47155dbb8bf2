// SPDX-License-Identifier: MIT
/* A distribution's library, which has neither frame pointers nor debug information. */
#include <zlib.h>

#include "loop.h"

static unsigned char text[64 << 10], packed[2 * sizeof(text)];

static void prepare(void)
{
	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (unsigned char)('a' + random() % 8);
}

PLANTED void culprit(int ms)
{
	repeat_for(CLOCK_THREAD_CPUTIME_ID, ms)
		compress(packed, &(uLongf){ sizeof(packed) }, text, sizeof(text)); /* stall */
}
