/* SPDX-License-Identifier: MIT */
/*
 * Most markers are a short begin or end that was seen before, byte for byte. Parsing one takes
 * several branches that cannot be predicted; finding it here takes none.
 */
#ifndef DECODE_MARKER_EDGE_CACHE_H
#define DECODE_MARKER_EDGE_CACHE_H

#include "trace/event.h"

#define EDGE_CACHE_BITS 9
#define EDGE_KEY_WORDS 4

/* All the bytes of a text, in words that may overlap. */
struct edge_key {
	u64 words[EDGE_KEY_WORDS];
	size_t len;
};

struct cached_edge {
	struct edge_key key;
	u8 kind;
	s32 pid;
	str_id name;
	u32 site;
};

/* A zeroed one is empty. */
struct edge_cache {
	struct cached_edge slots[1 << EDGE_CACHE_BITS];
};

static inline bool edge_key_fits(struct text text)
{
	return text.len >= sizeof(u64) && text.len <= EDGE_KEY_WORDS * sizeof(u64);
}

static inline struct edge_key edge_key_of(struct text text)
{
	struct edge_key key = { .len = text.len };

#pragma GCC unroll 4
	for (size_t i = 0; i < EDGE_KEY_WORDS; i++)
		memcpy(&key.words[i], text.ptr + min(i * sizeof(u64), text.len - sizeof(u64)),
		       sizeof(u64));
	return key;
}

/* The one place where that text can be. */
static inline struct cached_edge *edge_cache_slot(struct edge_cache *cache, struct edge_key key)
{
	u64 hash = (key.words[0] + key.words[1] * 31 + key.words[3] * 961) * 0x9e3779b97f4a7c15ULL;

	return &cache->slots[hash >> (64 - EDGE_CACHE_BITS)];
}

static inline bool edge_key_equal(struct edge_key a, const struct edge_key *b)
{
	u64 difference = a.len ^ b->len;

#pragma GCC unroll 4
	for (size_t i = 0; i < EDGE_KEY_WORDS; i++)
		difference |= a.words[i] ^ b->words[i];
	return !difference;
}

#endif
