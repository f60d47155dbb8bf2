// SPDX-License-Identifier: MIT
#include "base/vec.h"

#include <string.h>

#include "base/alloc.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = max(needed, *capacity + *capacity / 2 + 4);
	char *bytes = xrealloc(items, grown, item_size);

	memset(bytes + *capacity * item_size, 0, (grown - *capacity) * item_size);
	*capacity = grown;
	return bytes;
}
