// SPDX-License-Identifier: MIT
#include "trace/split_text.h"

struct text split_text_join(const struct split_text *split, char *room)
{
	const char *from = split->pattern.ptr, *end, *gap;
	char *to = room;

	if (!split->count)
		return split->pattern;
	end = from + split->pattern.len;
	for (u32 i = 0; i < split->count && (gap = memchr(from, 0, (size_t)(end - from))); i++) {
		to = store_integer(mempcpy(to, from, (size_t)(gap - from)), split->numbers[i]);
		from = gap + 1;
	}
	to = mempcpy(to, from, (size_t)(end - from));
	return (struct text){ room, (size_t)(to - room) };
}
