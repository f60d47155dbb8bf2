/* SPDX-License-Identifier: MIT */
/*
 * A program that puts an id into its names has as many blocks as spans. Once a set is large, the
 * first few spans of each further name are kept packed, in a twentieth of a struct block_stats.
 */
#ifndef ANALYZE_RARE_BLOCKS_H
#define ANALYZE_RARE_BLOCKS_H

#include "analyze/block_stats.h"

/* A zeroed one is empty. Each name is here or in the set, never in both. */
struct rare_blocks {
	struct buf spans;
	VEC(u32) last_by_name; /* 1 + an offset in spans, or 0 */
	size_t blocks_made;
};

/* For a span whose name is not in the set. */
void rare_blocks_add(struct rare_blocks *rare, struct block_set *set, const struct span *span);

/* block_set_get(), with the spans that were packed. */
struct block_stats *rare_blocks_promote(struct rare_blocks *rare, struct block_set *set,
					str_id name);

/* False if none of its spans is packed. Otherwise the caller releases *out. */
bool rare_blocks_read(const struct rare_blocks *rare, str_id name, struct block_stats *out);
void rare_blocks_release(struct rare_blocks *rare);

#endif
