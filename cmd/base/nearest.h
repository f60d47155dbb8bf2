/* SPDX-License-Identifier: MIT */
/* The names that somebody may have meant by one that is unknown. */
#ifndef BASE_NEAREST_H
#define BASE_NEAREST_H

#include "base/buf.h"

#define NEAREST_MAX 4

/* Set wanted in a zeroed one. */
struct nearest {
	struct text wanted;
	struct {
		const char *name; /* borrowed */
		size_t distance;
	} best[NEAREST_MAX + 1]; /* nearest first; the last is room to spare */
	size_t count;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* As "a, b"; nothing if none is near. */
void nearest_put(const struct nearest *nearest, struct buf *out);

#endif
