// SPDX-License-Identifier: MIT
#include "base/nearest.h"

#include <ctype.h>

#define COMPARED_BYTES_MAX 128

/*
 * The fewest edits that turn wanted into some part of name, ignoring case. So "update" is at no
 * distance from "Game::update".
 */
static size_t edits_to_part(struct text wanted, struct text name)
{
	size_t length = min(wanted.len, COMPARED_BYTES_MAX), fewest = length;
	size_t column[COMPARED_BYTES_MAX + 1];

	for (size_t i = 0; i <= length; i++)
		column[i] = i;
	for (size_t at = 0; at < name.len; at++) {
		size_t diagonal = 0;

		for (size_t i = 1; i <= length; i++) {
			bool differs = tolower((u8)wanted.ptr[i - 1]) != tolower((u8)name.ptr[at]);
			size_t with_gap = min(column[i], column[i - 1]) + 1;
			size_t edits = min(diagonal + differs, with_gap);

			diagonal = column[i];
			column[i] = edits;
		}
		fewest = min(fewest, column[length]);
	}
	return fewest;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	struct text text = text_of(name);
	size_t edits = edits_to_part(nearest->wanted, text), at = nearest->count;
	/* Among equals, the shorter name is the nearer. */
	size_t distance = edits * COMPARED_BYTES_MAX + min(text.len, COMPARED_BYTES_MAX - 1);

	if (edits * 3 > nearest->wanted.len)
		return;
	for (size_t i = 0; i < nearest->count; i++)
		if (!strcmp(nearest->best[i].name, name))
			return;
	for (; at && nearest->best[at - 1].distance > distance; at--)
		nearest->best[at] = nearest->best[at - 1];
	nearest->best[at].name = name;
	nearest->best[at].distance = distance;
	nearest->count = min(nearest->count + 1, NEAREST_MAX);
}

void nearest_put(const struct nearest *nearest, struct buf *out)
{
	for (size_t i = 0; i < nearest->count; i++)
		buf_put_listed(out, nearest->best[i].name);
}
