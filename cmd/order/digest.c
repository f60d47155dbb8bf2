// SPDX-License-Identifier: MIT
/* Tells captures apart by their contents. */
#include "order/pass.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CHUNK_BYTES (64 << 10)

int capture_digest(struct capture *capture, u64 *digest)
{
	struct input *input = &capture->members[0].input;
	char chunk[CHUNK_BYTES];
	XXH64_state_t state;
	ssize_t count;

	XXH64_reset(&state, 0);
	for (u64 at = 0; (count = input_read(input, at, chunk, sizeof(chunk), capture->err)) > 0;
	     at += (u64)count)
		XXH64_update(&state, chunk, (size_t)count);
	*digest = XXH64_digest(&state);
	return (int)count;
}
