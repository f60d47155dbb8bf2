/* SPDX-License-Identifier: MIT */
/* What --block keeps of samples and waits: all inside a matching block, however deep. */
#ifndef ANALYZE_BLOCK_FILTER_H
#define ANALYZE_BLOCK_FILTER_H

#include "model/selection.h"

/* Set the pattern in a zeroed one. It serves one model. */
struct block_filter {
	const char *pattern; /* NULL keeps everything */
	VEC(u8) paths; /* enum match, by path index */
};

/* span is the innermost open block, or NULL. */
bool block_filter_keeps(struct block_filter *filter, const struct trace *trace,
			const struct span *span);
void block_filter_release(struct block_filter *filter);

#endif
